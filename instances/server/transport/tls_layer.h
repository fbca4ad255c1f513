// What TLS adds to a SocketStream: it turns the output queue into bounded batches of ciphertext, or
// moves the connection into the kernel, and counts which. The stream does all the waiting.
#pragma once

#include "instances/server/transport/file_gate.h"
#include "instances/server/transport/output_queue.h"
#include "instances/shared/scoreboard/scoreboard.h"
#include "tls/session.h"

namespace velocity {

class TlsLayer {
 public:
  // The most plaintext that is encrypted ahead of the socket. It counts as memory of the spool,
  // and is only one record while that is full.
  static constexpr std::size_t kBatchBytes = 4 * tls::kRecordBytes;

  TlsLayer(int socket, std::shared_ptr<const tls::Context> context, Counters& counters,
           Spool& spool);

  [[nodiscard]] bool established() const { return session_.established(); }
  [[nodiscard]] bool agreed_on_http2() const { return session_.agreed_on_http2(); }
  // The client spoke plain HTTP. The answer is in unsent(), and its input is dropped.
  [[nodiscard]] bool refused() const { return refused_; }

  // As tls::Session::read().
  tls::Read read(std::string_view& input, tls::RecordBuffer& buffer);
  // Whether read() has left something to send.
  [[nodiscard]] bool has_answer() { return !session_.output().empty(); }

  // Once unsent() is empty, makes the next batch. False when the connection cannot go on.
  [[nodiscard]] bool refill(OutputQueue& queue, FileGate& gate);
  // It stays in place until the next consume().
  [[nodiscard]] std::string_view unsent() const { return std::string_view{batch_}.substr(sent_); }
  void consume(std::size_t bytes);
  // Sends what is left, and then close_notify if `orderly`. False while the socket is too full.
  [[nodiscard]] bool finish(bool orderly);
  // Likewise, for what is waiting now. No send of unsent() may be under way.
  bool send_at_once();

  // From then on the stream treats that direction of the socket as a plain one.
  [[nodiscard]] bool kernel_sends() const { return path_ >= Path::kMovingInput; }
  [[nodiscard]] bool kernel_receives() const { return path_ == Path::kKernelBoth; }
  // The kernel may take the input too, once no receive is under way.
  [[nodiscard]] bool wants_to_move_input() const { return path_ == Path::kMovingInput; }
  void move_input();
  void note_kernel_sent(std::uint64_t bytes) { unchecked_bytes_ += bytes; }
  // The kernel accepts records for which TCP has no room yet, and would drop them at a close.
  [[nodiscard]] bool kernel_may_hold_records();

  // For a connection that ends before its path is settled.
  void count_if_unsettled();

 private:
  enum class Path : std::uint8_t {
    kHandshake,
    kFailed,
    kMovingOutput,  // The handshake's last bytes must leave first.
    kUserspace,
    kMovingInput,
    kKernelSend,
    kKernelBoth,
  };

  void settle(Path path);
  void move_output();
  bool encrypt(OutputQueue& queue, FileGate& gate);
  void take_batch();

  int socket_;
  Counters& counters_;
  Spool& spool_;
  bool offloads_;
  tls::Session session_;
  std::string batch_;
  Spool::Charge batch_charge_{spool_.memory()};
  std::size_t sent_ = 0;
  std::uint64_t unchecked_bytes_ = 0;
  Path path_ = Path::kHandshake;
  bool heard_from_ = false;
  bool refused_ = false;
  bool may_notify_ = true;
};

}  // namespace velocity
