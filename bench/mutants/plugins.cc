// A plug-in host in the style of COM: out-parameters, attached and detached pointers, and closures.
#include <atomic>
#include <cstdio>
#include <deque>
#include <functional>
#include <memory>
#include <thread>
#include <unordered_map>
#include <vector>

class Unknown
{
      public:
	unsigned AddRef()
	{
		return ++refs_;
	}
	unsigned Release()
	{
		unsigned left = --refs_;

		if (!left)
			delete this;
		return left;
	}

      protected:
	virtual ~Unknown() = default;

      private:
	std::atomic<unsigned> refs_{ 1 };
};

template <class T> void SafeRelease(T **pointer)
{
	if (*pointer)
		(*pointer)->Release();
	*pointer = nullptr;
}

template <class T> class Holder
{
      public:
	Holder() = default;
	Holder(const Holder &other) : raw_(other.raw_)
	{
		if (raw_)
			raw_->AddRef();
	}
	Holder &operator=(const Holder &) = delete;
	~Holder()
	{
		SafeRelease(&raw_);
	}
	T **Receive()
	{
		return &raw_;
	}
	T *operator->() const
	{
		return raw_;
	}
	T *Get() const
	{
		return raw_;
	}

      private:
	T *raw_ = nullptr;
};

struct Stream : Unknown {
	int length = 12;
};

class Decoder : public Unknown
{
      public:
	void SetInput(Stream *stream)
	{
		stream->AddRef();     /* takes: input */
		SafeRelease(&input_); /* gives: input */
		input_ = stream;
	}
	int GetInput(Stream **result)
	{
		*result = input_;
		input_->AddRef();
		return 0;
	}

      private:
	~Decoder() override
	{
		SafeRelease(&input_); /* gives: input */
	}
	Stream *input_ = nullptr;
};

class Host
{
      public:
	~Host()
	{
		for (auto &entry : decoders_)
			entry.second->Release(); /* gives: cached */
		for (Stream *stream : recent_)
			stream->Release(); /* gives: recent */
	}
	int OpenStream(int length, Stream **result)
	{
		Stream *stream = new Stream;

		stream->length = length;
		stream->AddRef(); /* takes: recent */
		recent_.push_back(stream);
		if (recent_.size() > 3) {
			recent_.front()->Release(); /* gives: recent */
			recent_.pop_front();
		}
		*result = stream;
		return 0;
	}
	int FindDecoder(int format, Decoder **result)
	{
		if (!decoders_.count(format))
			decoders_[format] = new Decoder; /* takes: cached */
		*result = decoders_[format];
		(*result)->AddRef();
		return 0;
	}
	void Post(std::function<void()> task)
	{
		tasks_.push_back(std::move(task));
	}
	void RunTasks()
	{
		std::thread([this] {
			for (auto &task : tasks_)
				task();
			tasks_.clear();
		}).join();
	}

      private:
	std::unordered_map<int, Decoder *> decoders_;
	std::deque<Stream *> recent_;
	std::vector<std::function<void()>> tasks_;
};

static int total;

static void Inspect(Decoder *decoder)
{
	Stream *current = nullptr;

	decoder->GetInput(&current); /* takes: current */
	total += current->length;
	SafeRelease(&current); /* gives: current */
			       /* extra: if (total % 4 == 0) decoder->Release(); */
}

static void Prefetch(Host &host, Stream *stream)
{
	stream->AddRef(); /* takes: prefetched */
	host.Post([stream] {
		total += stream->length;
		stream->Release(); /* gives: prefetched */
	});
}

static bool Play(Host &host, int track)
{
	Stream *source;
	Decoder *codec;

	host.OpenStream(track, &source); /* takes: source */
	if (track % 6 == 5) {
		source->Release(); /* gives: source */
		return false;
	}
	host.FindDecoder(track % 3, &codec); /* takes: codec */
	codec->SetInput(source);
	Prefetch(host, source);
	Inspect(codec);
	codec->Release();  /* gives: codec */
	source->Release(); /* gives: source */
	return true;
}

static void Preview(Host &host, int track)
{
	Holder<Stream> clip;

	host.OpenStream(track, clip.Receive());
	host.Post([clip] { total += clip->length; });
	/* extra: clip->Release(); */
}

int main()
{
	for (int session = 0; session < 3; session++) {
		auto host = std::make_unique<Host>();

		for (int track = 0; track < 9 + session; track++) {
			if (!Play(*host, track))
				Preview(*host, track);
			if (track % 4 == 3)
				host->RunTasks();
		}
		host->RunTasks();
	}
	std::printf("%d\n", total);
}
