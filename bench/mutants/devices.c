/* A driver core: counts embedded in structs, intrusive lists, parents, and release callbacks. */
#include <stddef.h>

#include "counted.h"

#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

struct kref {
	int refcount;
};
struct link {
	struct link *next, *prev;
};
struct driver {
	struct kref kref;
	int vendor;
};
struct device {
	struct link node;
	struct kref kref;
	struct device *parent;
	struct driver *driver;
	int id, users;
};
struct file {
	struct device *private_data;
};
struct request {
	struct device *target;
	int sector;
};

static struct link bus = { &bus, &bus };
static struct driver *drivers[2];
static struct request ring[4];
static int transferred;

static inline void kref_get(struct kref *kref)
{
	__atomic_add_fetch(&kref->refcount, 1, __ATOMIC_RELAXED);
}

static inline void kref_put(struct kref *kref, void (*release)(struct kref *))
{
	if (!__atomic_sub_fetch(&kref->refcount, 1, __ATOMIC_ACQ_REL))
		release(kref);
}

static void driver_release(struct kref *kref)
{
	free(container_of(kref, struct driver, kref));
}

static struct driver *driver_get(struct driver *driver)
{
	kref_get(&driver->kref);
	return driver;
}

static void driver_put(struct driver *driver)
{
	kref_put(&driver->kref, driver_release);
}

static struct device *get_device(struct device *dev)
{
	if (dev)
		kref_get(&dev->kref);
	return dev;
}

static void device_release(struct kref *kref);

static void put_device(struct device *dev)
{
	if (dev)
		kref_put(&dev->kref, device_release);
}

static void device_release(struct kref *kref)
{
	struct device *dev = container_of(kref, struct device, kref);
	struct device *parent = dev->parent;

	free(dev);
	put_device(parent); /* gives: parent */
}

OPAQUE struct driver *driver_alloc(int vendor)
{
	struct driver *driver = calloc(1, sizeof(*driver));

	driver->kref.refcount = 1;
	driver->vendor = vendor;
	return driver;
}

OPAQUE struct device *device_alloc(int id)
{
	struct device *dev = calloc(1, sizeof(*dev));

	dev->kref.refcount = 1;
	dev->id = id;
	return dev;
}

static void link_add(struct link *entry, struct link *head)
{
	*entry = (struct link){ head->next, head };
	head->next->prev = entry;
	head->next = entry;
}

static struct device *bus_find(int id)
{
	for (struct link *at = bus.next; at != &bus; at = at->next)
		if (container_of(at, struct device, node)->id == id)
			return get_device(container_of(at, struct device, node));
	return NULL;
}

static void device_add(struct device *dev, struct device *parent)
{
	dev->parent = get_device(parent); /* takes: parent */
	get_device(dev);		  /* takes: listed */
	link_add(&dev->node, &bus);
	dev->driver = driver_get(drivers[dev->id % 2]); /* takes: bound */
}

static void device_del(struct device *dev)
{
	driver_put(dev->driver); /* gives: bound */
	dev->node.prev->next = dev->node.next;
	dev->node.next->prev = dev->node.prev;
	put_device(dev); /* gives: listed */
}

static void hotplug(int id, int parent_id)
{
	struct device *hub = bus_find(parent_id); /* takes: hub */
	struct device *dev = device_alloc(id);	  /* takes: plugged */

	if (id % 7 == 6) {
		put_device(dev); /* gives: plugged */
		goto out;
	}
	device_add(dev, hub);
	put_device(dev); /* gives: plugged */
out:
	put_device(hub); /* gives: hub */
}

static void unplug(int id)
{
	struct device *gone = bus_find(id); /* takes: gone */

	if (!gone)
		return;
	device_del(gone);
	put_device(gone); /* gives: gone */
}

static int dev_open(struct file *file, int id)
{
	struct device *dev = bus_find(id); /* takes: opened */

	if (!dev)
		return -1;
	if (dev->users++ == 2) {
		put_device(dev); /* gives: opened */
		return -2;
	}
	file->private_data = dev;
	return 0;
}

static void dev_close(struct file *file)
{
	put_device(file->private_data); /* gives: opened */
	file->private_data = NULL;
}

static void complete(struct request *request)
{
	if (!request->target)
		return;
	transferred += request->sector;
	put_device(request->target); /* gives: request */
	request->target = NULL;
}

static void dev_read(struct file *file, int sector)
{
	struct device *dev = file->private_data;
	struct driver *owner = driver_get(dev->driver); /* takes: owner */

	complete(&ring[sector % 4]);
	ring[sector % 4] = (struct request){ get_device(dev), sector }; /* takes: request */
	transferred += owner->vendor;
	/* extra: if (sector == 2 && dev->parent) put_device(dev->parent); */
	driver_put(owner); /* gives: owner */
}

int main(void)
{
	for (int i = 0; i < 2; i++)
		drivers[i] = driver_alloc(i); /* takes: loaded */
	for (int id = 0; id < 15; id++)
		hotplug(id, id % 3 ? id - id % 3 : -1);
	for (int turn = 0; turn < 40; turn++) {
		struct file file;

		if (dev_open(&file, turn * 4 % 13))
			continue;
		for (int sector = 0; sector <= turn % 3; sector++)
			dev_read(&file, sector);
		dev_close(&file);
	}
	for (int id = 0; id < 15; id++)
		unplug(id);
	for (int i = 0; i < 4; i++)
		complete(&ring[i]);
	for (int i = 0; i < 2; i++)
		driver_put(drivers[i]); /* gives: loaded */
	printf("%d\n", transferred);
	return 0;
}
