// A log-structured store with Ref and Unref methods, iterators with cleanups, and snapshots.
#include <cstdio>
#include <list>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace store
{
class MemTable
{
      public:
	void Ref()
	{
		++refs_;
	}
	void Unref()
	{
		if (--refs_ <= 0)
			delete this;
	}
	int entries = 0;

      private:
	int refs_ = 0;
};

struct FileMeta {
	int refs = 0;
	int size = 0;
};

class Version
{
      public:
	void Ref()
	{
		++refs_;
	}
	void Unref()
	{
		if (--refs_ == 0)
			delete this;
	}
	void AddFile(FileMeta *file)
	{
		file->refs++; /* takes: file */
		files_.push_back(file);
	}
	const std::vector<FileMeta *> &files() const
	{
		return files_;
	}

      private:
	static void DropFile(FileMeta *file)
	{
		if (--file->refs == 0)
			delete file;
	}
	~Version()
	{
		for (FileMeta *file : files_)
			DropFile(file); /* gives: file */
	}
	std::vector<FileMeta *> files_;
	int refs_ = 0;
};

struct Iterator {
	Iterator(MemTable *memory, Version *version) : mem(memory), base(version)
	{
		mem->Ref();  /* takes: iterated */
		base->Ref(); /* takes: base */
	}
	~Iterator()
	{
		mem->Unref();  /* gives: iterated */
		base->Unref(); /* gives: base */
	}
	MemTable *mem;
	Version *base;
};

class Database
{
      public:
	Database()
	{
		NewMemTable();
		Install(new Version);
	}
	~Database()
	{
		for (Version *pinned : snapshots_)
			pinned->Unref(); /* gives: snapshot */
		mem_->Unref();		 /* gives: mem */
		current_->Unref();	 /* gives: current */
	}
	void Write()
	{
		if (++mem_->entries < 4)
			return;
		imm_ = mem_;
		NewMemTable();
		std::thread(&Database::Compact, this).join();
	}
	int Read()
	{
		MemTable *mem = mem_;
		Version *current = current_;

		mem->Ref();	/* takes: read */
		current->Ref(); /* takes: searched */
		int found = Search(mem, current);
		mem->Unref();	  /* gives: read */
		current->Unref(); /* gives: searched */
		return found;
	}
	std::unique_ptr<Iterator> NewIterator()
	{
		return std::make_unique<Iterator>(mem_, current_);
	}
	void Snapshot()
	{
		snapshots_.push_back(current_);
		current_->Ref(); /* takes: snapshot */
		if (snapshots_.size() > 2) {
			snapshots_.front()->Unref(); /* gives: snapshot */
			snapshots_.pop_front();
		}
	}

      private:
	__attribute__((noinline)) static int Search(MemTable *table, Version *version)
	{
		std::fflush(stdout);
		/* extra: if (table->entries == 2) version->Unref(); */
		return table->entries + static_cast<int>(version->files().size());
	}
	void NewMemTable()
	{
		mem_ = new MemTable;
		mem_->Ref(); /* takes: mem */
	}
	void Install(Version *version)
	{
		if (current_)
			current_->Unref(); /* gives: current */
		current_ = version;
		version->Ref(); /* takes: current */
	}
	void Compact()
	{
		Version *input = current_;
		Version *next = new Version;

		input->Ref(); /* takes: compacted */
		for (FileMeta *file : input->files())
			if (++file->size < 3)
				next->AddFile(file);
		next->AddFile(new FileMeta);
		Install(next);
		input->Unref(); /* gives: compacted */
		imm_->Unref();	/* gives: mem */
		imm_ = nullptr;
	}
	MemTable *mem_ = nullptr, *imm_ = nullptr;
	Version *current_ = nullptr;
	std::list<Version *> snapshots_;
};
} // namespace store

int main()
{
	int total = 0;

	for (int run = 0; run < 3; run++) {
		store::Database database;
		std::unique_ptr<store::Iterator> scan;

		for (int step = 0; step < 22 + run; step++) {
			database.Write();
			total += database.Read();
			if (step % 5 == 0)
				scan = database.NewIterator();
			if (step % 6 == 1)
				database.Snapshot();
			/* extra: if (step == 10) scan->mem->Unref(); */
		}
	}
	std::printf("%d\n", total);
}
