// A client's socket: bytes in by callback, bytes out through a queue. It knows no protocol,
// and keeps TLS to itself: its owner sees plaintext only.
#pragma once

#include <array>
#include <optional>

#include "instances/server/transport/file_gate.h"
#include "instances/server/transport/output_queue.h"
#include "instances/shared/scoreboard/scoreboard.h"
#include "tls/context.h"
#include "uring/loop.h"

namespace velocity {

class TlsLayer;

// What the streams of an instance share.
struct StreamServices {
  uring::Loop& loop;
  const TransportSettings& settings;
  Counters& counters;
  uring::HelperThreads spool_helpers{loop};  // Its own, so that no read waits behind a write.
  Spool spool{settings, spool_helpers};
  uring::HelperThreads helpers{loop};
};

class SocketStream {
 public:
  // Called from the loop only, never from a method of the stream.
  class Owner {
   public:
    virtual void on_bytes(std::string_view bytes) = 0;
    virtual void on_input_end() = 0;
    // After a flush(), once the kernel has taken everything.
    virtual void on_output_drained() = 0;
    // A reset, a failed send, or a client that has stopped reading. The owner must close().
    virtual void on_broken() = 0;
    // After close(), once the stream may be destroyed, though not from inside this call.
    virtual void on_closed() = 0;
    // Whose response is being sent, for the log. Empty if it cannot tell.
    virtual std::string_view application() { return {}; }

   protected:
    ~Owner() = default;
  };

  // `tls` is null on a plain port.
  SocketStream(StreamServices& services, Fd socket, std::shared_ptr<const tls::Context> tls,
               Owner& owner);
  ~SocketStream();

  // For a change of protocol. It may be called from the owner's on_bytes().
  void set_owner(Owner& owner) { owner_ = &owner; }
  // On a plain port, or where the handshake has agreed on it.
  [[nodiscard]] bool may_speak_http2() const;

  // Before any input. That header's addresses then take the place of the socket's.
  void expect_proxy_header() { proxy_bytes_ = std::make_unique<std::string>(); }

  // Bytes that were already under way still arrive after a pause.
  void pause_input();
  void resume_input();

  OutputQueue& output() { return output_; }
  // Queues a copy, but only of what the kernel does not take at once, if the bytes are many.
  void write(std::string_view bytes);
  // Sends at the end of the turn, so that all that was queued leaves together.
  void flush() { is_one_of_many_ ? pump_.schedule_in_bulk() : pump_.schedule(); }
  // It gets the same messages as thousands of others. So it takes turns with them, and its output
  // is never spooled.
  void note_one_of_many() {
    is_one_of_many_ = true;
    send_.note_bulk();
  }
  // What the kernel has not taken yet.
  [[nodiscard]] std::uint64_t unsent_bytes() const;
  [[nodiscard]] bool is_full() const { return full_; }
  // Whether the kernel still holds output, of which the client has taken some within timeout.write.
  [[nodiscard]] bool is_delivering();

  // A response was cut, so the end must not look orderly: TLS sends no close_notify.
  void note_cut() { cut_ = true; }
  // Closes the sending side, after what is queued.
  void end_output();
  void close();
  // Closes with a reset rather than a FIN.
  void reset();

  const Endpoints& endpoints();

 private:
  enum class OutputState : std::uint8_t { kOpen, kEnding, kEnded };

  void on_received(int result, std::string_view bytes);
  void read_proxy_header(std::string_view bytes);
  void decrypt(std::string_view ciphertext);
  void end_input(bool orderly);
  void move_input_to_kernel();
  std::size_t send_at_once(std::string_view bytes);
  void pump();
  bool pump_tls();
  void send_ciphertext();
  void send_memory();
  void send_file(const OutputQueue::FileRange& range);
  void on_sent(std::int64_t result);
  void on_drained();
  void wait_for_room();
  void on_stalled();
  void finish_closing();
  [[nodiscard]] bool in_handshake() const;

  StreamServices& services_;
  Owner* owner_;
  uring::Descriptor socket_;
  OutputQueue output_;
  std::unique_ptr<TlsLayer> tls_;             // Null on a plain port.
  std::unique_ptr<std::string> proxy_bytes_;  // Null unless a PROXY header is awaited.
  uring::Operation receive_;
  uring::Operation send_;
  uring::Operation writable_;
  uring::Task pump_;
  uring::Timer stall_;  // Also the handshake's deadline.
  FileGate file_gate_;
  std::array<iovec, 16> pieces_{};
  msghdr message_{};
  std::uint64_t offered_bytes_ = 0;
  Time delivered_at_;  // When is_delivering() last saw the figure below change.
  int undelivered_bytes_ = 0;
  std::optional<Endpoints> endpoints_;
  OutputState output_state_ = OutputState::kOpen;
  bool input_paused_ = false;
  bool input_ended_ = false;
  bool cut_ = false;
  bool full_ = false;
  bool closing_ = false;
  bool is_one_of_many_ = false;
};

}  // namespace velocity
