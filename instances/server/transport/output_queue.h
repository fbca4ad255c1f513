// The bytes that a connection has yet to send, in order, wherever they lie. It touches no socket.
//
// Each HTTP/2 stream has a queue too, upstream of its connection's. Its loans always go back by way
// of that queue, so none returns before an earlier one, or while a slice of it waits to be sent.
#pragma once

#include <sys/uio.h>

#include <list>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "instances/server/exchange/exchange.h"
#include "instances/server/transport/spool_file.h"

namespace velocity {

class OutputQueue {
 public:
  static constexpr std::size_t kTextBytesUsual = 384;

  struct Gathered {
    std::size_t pieces = 0;
    std::size_t bytes = 0;
    bool more_follows = false;
  };

  struct FileRange {
    int fd;
    std::uint64_t offset;
    std::uint64_t length;
  };

  // Owns the queues upstream of this one.
  class Feeder {
   public:
    // The socket is full, so they should spill too.
    virtual void on_spill() = 0;

   protected:
    ~Feeder() = default;
  };

  // A queue with a `downstream` must be empty when it is destroyed.
  // `on_written` is called from the loop when a write to a file has ended, so spill() can go on.
  OutputQueue(Spool& spool, std::function<void()> on_written, OutputQueue* downstream = nullptr);
  ~OutputQueue();
  OutputQueue(const OutputQueue&) = delete;
  OutputQueue& operator=(const OutputQueue&) = delete;

  void set_feeder(Feeder& feeder) { feeder_ = &feeder; }

  [[nodiscard]] bool empty() const { return segments_.empty(); }
  [[nodiscard]] bool is_one_text_at_most() const {
    return empty() || (segments_.size() == 1 && segments_.front().is_text());
  }
  [[nodiscard]] std::uint64_t count_bytes() const {
    return bytes_ + (last_is_open_ ? segments_.back().text.size() : 0);
  }

  // A string at the end of the queue, to append to at once.
  std::string& text(std::size_t bytes_expected = kTextBytesUsual);
  // Only the first `length` bytes are sent, but the whole loan waits its turn to go back.
  void push(Loan loan, std::size_t length);
  void push(std::shared_ptr<const FileContent> content, std::uint64_t offset, std::uint64_t length);
  // Likewise, but copies what is smaller than its entry in the queue would be, if others wait.
  void push_message(std::shared_ptr<const FileContent> content, std::uint64_t offset,
                    std::uint64_t length);

  // The front of the queue is either a file range or memory to gather. What is gathered stays
  // in place until the next consume(), spill() or clear().
  [[nodiscard]] std::optional<FileRange> front_file() const;
  Gathered gather(std::span<iovec> pieces);
  void consume(std::uint64_t bytes);
  // Moves that much of the front downstream. Only text is copied.
  void pass_on(std::uint64_t bytes);

  // Moves borrowed bytes to the spool, so that their lender need not wait for the client.
  // What finds no room stays borrowed, which is no error. So does what goes to a file, until the
  // first call after `on_written`.
  Result<> spill();
  void clear();

 private:
  struct Block;
  struct PendingWrite;

  // Holds one of text, a loan or content.
  struct Segment {
    std::string text;
    std::optional<Loan> loan;
    std::shared_ptr<const FileContent> content;
    std::uint64_t begin = 0;
    std::uint64_t end = 0;  // Text ends with its string.

    [[nodiscard]] bool is_text() const { return !loan && !content; }
    [[nodiscard]] bool is_file() const { return content && content->file; }
    [[nodiscard]] std::uint64_t size() const { return (is_text() ? text.size() : end) - begin; }
    [[nodiscard]] std::string_view bytes() const;
  };
  using Position = std::list<Segment>::iterator;

  Segment& append();
  void close_text();
  Position erase(Position position);
  void give_back(Loan loan);
  void tell_lenders_of_hold();
  void remove(Position position, std::uint64_t bytes);
  // The streams of a connection share its block and its file, and so one share of the spool.
  OutputQueue& connection() { return downstream_ != nullptr ? *downstream_ : *this; }
  [[nodiscard]] bool has_room_for_segments() const;
  void charge_segments();
  bool find_unspilled();
  bool spill_to_memory();
  void begin_write();
  Result<> conclude_write();
  void replace_unspilled(std::shared_ptr<const FileContent> content, std::uint64_t offset,
                         std::uint64_t length);

  Spool& spool_;
  std::function<void()> on_written_;
  OutputQueue* downstream_;
  Feeder* feeder_ = nullptr;
  std::list<Segment> segments_;
  Position unspilled_ = segments_.end();  // Nothing before it is borrowed.
  // Those that are being filled. Each goes with the last segment that lies in it.
  std::weak_ptr<Block> block_;
  std::weak_ptr<SpoolFile> file_;
  std::unique_ptr<PendingWrite> pending_;
  Spool::Charge segments_charge_{spool_.memory()};
  // Open text is added when it is closed, so this wraps around if some of that has left already.
  std::uint64_t bytes_ = 0;
  unsigned loans_ = 0;
  bool last_is_open_ = false;  // The last segment is text that no send points into.
};

}  // namespace velocity
