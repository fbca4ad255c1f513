// Compresses one response's body as it comes, piece by piece, each flushed. A large piece goes to a
// helper thread. A piece's loan is kept until the client has taken what was made from it, so a slow
// reader holds the worker just as it does without compression.
// It belongs to the instance's one thread, and lives on while the client has bytes of it.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "core/compression/encoder.h"
#include "instances/server/exchange/exchange.h"
#include "uring/helper_threads.h"

namespace velocity {

// What the streams of an instance share.
struct StreamEncoders {
  // Each takes up to 1.5 MB. Further responses are sent as they are.
  static constexpr unsigned kInUseMax = 128;

  uring::HelperThreads helpers;
  unsigned in_use = 0;

  [[nodiscard]] bool has_room() const { return in_use < kInUseMax; }
};

class CodedStream final : public std::enable_shared_from_this<CodedStream>, private Lender {
 public:
  class Sink {
   public:
    virtual void on_coded(Loan bytes) = 0;
    // The coded body is complete, though its script may run on.
    virtual void on_last_coded() = 0;
    // After finish(), when all has been given.
    virtual void on_stream_end() = 0;

   protected:
    ~Sink() = default;
  };

  // Make it with std::make_shared. It ends by itself after `length` bytes, and drops any more.
  CodedStream(StreamEncoders& encoders, Sink& sink, Coding coding,
              std::optional<std::uint64_t> length);
  CodedStream(const CodedStream&) = delete;
  CodedStream& operator=(const CodedStream&) = delete;
  ~CodedStream() { release_encoder(); }

  // Each of these may call the sink at once. `loan` is what holds the bytes, if anything does.
  void write(std::string_view bytes, std::optional<Loan> loan);
  // One that is not whole gets no proper end.
  void finish(bool is_whole);
  // The sink is called no more.
  void abandon();

  [[nodiscard]] bool is_short() const { return bytes_left_.value_or(0) > 0; }
  // The plain bytes that have yet to be coded.
  [[nodiscard]] std::uint64_t waiting_bytes() const { return waiting_bytes_; }

 private:
  struct Piece {
    std::optional<Loan> loan;
    std::string bytes;  // First the plain ones, unless the loan holds them. Then the coded ones.
    std::size_t plain_size = 0;
    Encoder::Then then = Encoder::Then::kFlush;

    [[nodiscard]] std::string_view plain() const {
      return (loan ? loan->bytes() : std::string_view{bytes}).substr(0, plain_size);
    }
  };

  void advance();
  void encode_on_helper();
  void lend_first(std::string coded);
  void release_encoder();
  void on_returned(std::size_t bytes) override;
  void on_held() override;

  StreamEncoders& encoders_;
  Sink* sink_;
  std::shared_ptr<Encoder> encoder_;
  std::optional<std::uint64_t> bytes_left_;
  std::deque<Piece> waiting_;
  std::uint64_t waiting_bytes_ = 0;
  std::deque<Piece> lent_;
  std::shared_ptr<uring::HelperThreads::Callback> encoding_;  // While a helper has the first piece.
  std::shared_ptr<CodedStream> self_while_lent_;
  bool is_finished_ = false;
};

}  // namespace velocity
