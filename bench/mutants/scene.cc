// A scene graph with intrusive smart pointers, and the raw references that C-style APIs need.
#include <cstdio>
#include <map>
#include <utility>
#include <vector>

class Counted
{
      public:
	void AddRef()
	{
		++ref_count_;
	}
	void Release()
	{
		if (--ref_count_ == 0)
			delete this;
	}

      protected:
	virtual ~Counted() = default;

      private:
	int ref_count_ = 0;
};

template <class T> class Ptr
{
      public:
	Ptr(T *raw = nullptr) : raw_(raw)
	{
		if (raw_)
			raw_->AddRef();
	}
	Ptr(const Ptr &other) : Ptr(other.raw_)
	{
	}
	Ptr(Ptr &&other) noexcept : raw_(other.Leak())
	{
	}
	~Ptr()
	{
		if (raw_)
			raw_->Release();
	}
	Ptr &operator=(Ptr other)
	{
		std::swap(raw_, other.raw_);
		return *this;
	}
	T *operator->() const
	{
		return raw_;
	}
	T *Raw() const
	{
		return raw_;
	}
	T *Leak()
	{
		return std::exchange(raw_, nullptr);
	}

      private:
	T *raw_;
};

struct Texture : Counted {
	int size = 4;
};

struct Material : Counted {
	explicit Material(Texture *texture) : diffuse(texture)
	{
		diffuse->AddRef(); /* takes: diffuse */
	}
	~Material() override
	{
		diffuse->Release(); /* gives: diffuse */
	}
	Texture *diffuse;
};

struct Mesh : Counted {
	Ptr<Material> material;
	std::vector<Ptr<Mesh>> parts;
};

class Device
{
      public:
	void Bind(Texture *texture)
	{
		texture->AddRef(); /* takes: bound */
		Unbind();
		bound_ = texture;
	}
	void Unbind()
	{
		if (bound_)
			bound_->Release(); /* gives: bound */
		bound_ = nullptr;
	}
	void Submit(Ptr<Mesh> mesh)
	{
		in_flight_.push_back(Ptr<Mesh>(mesh).Leak()); /* takes: submitted */
	}
	void Finish()
	{
		for (Mesh *mesh : in_flight_)
			mesh->Release(); /* gives: submitted */
		in_flight_.clear();
	}

      private:
	Texture *bound_ = nullptr;
	std::vector<Mesh *> in_flight_;
};

static std::map<int, Ptr<Texture>> atlas;

static Ptr<Texture> Load(int id)
{
	if (!atlas.count(id))
		atlas[id] = new Texture;
	return atlas[id];
}

static bool QueryMaterial(Mesh *mesh, Material **out)
{
	*out = mesh->material.Raw();
	(*out)->AddRef();
	return true;
}

static Ptr<Mesh> Model(int id, int parts)
{
	Ptr<Mesh> mesh(new Mesh);

	mesh->material = new Material(Load(id % 5).Raw());
	for (int i = 0; i < parts; i++)
		mesh->parts.push_back(Model(id + i, 0));
	return mesh;
}

static int Draw(Device &device, Ptr<Mesh> mesh)
{
	Material *surface;
	int cost = 0;

	QueryMaterial(mesh.Raw(), &surface); /* takes: surface */
	device.Bind(surface->diffuse);
	device.Submit(mesh);
	for (const auto &part : mesh->parts)
		cost += Draw(device, part);
	cost += surface->diffuse->size;
	surface->Release(); /* gives: surface */
	return cost;
}

static int Measure(int id)
{
	Texture *probe = Load(id % 5).Leak(); /* takes: probe */
	int size = probe->size;

	probe->Release(); /* gives: probe */
	return size;
}

static int Pick(Mesh *hovered)
{
	hovered->AddRef(); /* takes: hovered */
	int parts = static_cast<int>(hovered->parts.size());
	hovered->Release(); /* gives: hovered */
	return parts;
}

int main()
{
	Device device;
	int total = 0;

	for (int frame = 0; frame < 12; frame++) {
		Ptr<Mesh> root = Model(frame, frame % 4);

		total += Draw(device, root) + Measure(frame) + Pick(root.Raw());
		if (frame % 2)
			device.Finish();
	}
	device.Unbind();
	atlas.clear();
	std::printf("%d\n", total);
}
