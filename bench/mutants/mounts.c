/* Files over inodes that are kept in intrusive lists, in the style of a kernel. */
#include <stddef.h>

#include "counted.h"

struct list {
	struct list *next, *prev;
};
struct volume {
	int refs, id;
	struct list inodes;
};
struct inode {
	int refs, number;
	struct list entry;
	struct inode *target;
};
struct file {
	int refs;
	struct inode *inode;
	struct volume *volume;
};
struct task {
	struct file *descriptors[4];
	struct inode *cwd;
};

COUNTED(volume);
COUNTED(inode);
COUNTED(file);

#define inode_of(link) ((struct inode *)((char *)(link)-offsetof(struct inode, entry)))

static void inode_free(struct inode *self)
{
	inode_put(self->target); /* gives: symlink */
	free(self);
}

static void file_free(struct file *self)
{
	inode_put(self->inode);	  /* gives: opened */
	volume_put(self->volume); /* gives: busy */
	free(self);
}

static void unhash(struct inode *inode)
{
	inode->entry.prev->next = inode->entry.next;
	inode->entry.next->prev = inode->entry.prev;
	inode->entry.next = inode->entry.prev = &inode->entry;
	inode_put(inode); /* gives: hashed */
}

static void volume_free(struct volume *self)
{
	while (self->inodes.next != &self->inodes)
		unhash(inode_of(self->inodes.next));
	free(self);
}

static void hash(struct volume *volume, struct inode *inode)
{
	inode->entry = (struct list){ volume->inodes.next, &volume->inodes };
	inode->entry.next->prev = volume->inodes.next = &inode->entry;
	inode_get(inode); /* takes: hashed */
}

static struct inode *find(struct volume *volume, int number)
{
	for (struct list *link = volume->inodes.next; link != &volume->inodes; link = link->next)
		if (inode_of(link)->number == number)
			return inode_get(inode_of(link));
	return NULL;
}

static struct inode *findnew(struct volume *volume, int number)
{
	struct inode *inode = find(volume, number);

	if (inode)
		return inode;
	inode = inode_new();
	inode->number = number;
	hash(volume, inode);
	return inode;
}

static struct volume *mount_volume(int id)
{
	struct volume *volume = volume_new();

	volume->id = id;
	volume->inodes = (struct list){ &volume->inodes, &volume->inodes };
	return volume;
}

static void make_link(struct volume *volume, int from, int to)
{
	struct inode *name = findnew(volume, from); /* takes: name */

	if (!name->target)
		name->target = findnew(volume, to); /* takes: symlink */
	inode_put(name);			    /* gives: name */
}

static int stat_file(struct volume *volume, int number)
{
	struct inode *found = find(volume, number); /* takes: stat */
	int size;

	if (!found)
		return 0;
	size = found->target ? found->target->number : found->number;
	inode_put(found); /* gives: stat */
	return size;
}

static void close_file(struct task *task, int fd)
{
	struct file *closing = task->descriptors[fd];

	task->descriptors[fd] = NULL;
	file_put(closing); /* gives: descriptor inherited */
}

static void open_file(struct task *task, struct volume *volume, int number)
{
	struct file *file = file_new(); /* takes: descriptor */

	file->inode = findnew(volume, number); /* takes: opened */
	file->volume = volume_get(volume);     /* takes: busy */
	close_file(task, number % 4);
	task->descriptors[number % 4] = file;
}

static int read_file(struct task *task, int fd)
{
	struct file *pinned = file_get(task->descriptors[fd]); /* takes: reading */
	int size = pinned ? stat_file(pinned->volume, pinned->inode->number) : 0;

	file_put(pinned); /* gives: reading */
	return size;
}

static void change_directory(struct task *task, struct volume *volume, int number)
{
	struct inode *previous = task->cwd;

	task->cwd = findnew(volume, number); /* takes: cwd */
	inode_put(previous);		     /* gives: cwd */
}

static void unlink_file(struct volume *volume, int number)
{
	struct inode *doomed = find(volume, number); /* takes: doomed */

	if (doomed)
		unhash(doomed);
	inode_put(doomed); /* gives: doomed */
}

static void task_exit(struct task *task)
{
	for (int fd = 0; fd < 4; fd++)
		close_file(task, fd);
	inode_put(task->cwd); /* gives: cwd child_cwd */
}

static int spawn(struct task *parent)
{
	struct task child = { 0 };
	int size;

	child.cwd = inode_get(parent->cwd); /* takes: child_cwd */
	for (int fd = 0; fd < 4; fd++)
		child.descriptors[fd] = file_get(parent->descriptors[fd]); /* takes: inherited */
	size = read_file(&child, 1);
	task_exit(&child);
	return size;
}

int main(void)
{
	struct task shell = { 0 };
	int total = 0;

	for (int id = 0; id < 6; id++) {
		struct volume *disk = mount_volume(id); /* takes: mounted */

		for (int i = 0; i < 9; i++) {
			open_file(&shell, disk, (i * 5 + id) % 12);
			total += read_file(&shell, i % 4) + stat_file(disk, i);
			if (i % 3 == 0)
				make_link(disk, i, i + 4);
			if (i % 4 == 1)
				change_directory(&shell, disk, i + 1);
			if (i % 4 == 3)
				total += spawn(&shell);
			if (i % 5 == 4)
				unlink_file(disk, id);
		}
		volume_put(disk); /* gives: mounted */
	}
	task_exit(&shell);
	printf("%d\n", total);
	return 0;
}
