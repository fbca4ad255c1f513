// One request on an HTTP/2 connection, and its exchange. Its output waits in a queue of its own
// until the client's windows and the socket have room. It lives until nghttp2 has closed the stream
// and the handler has ended the exchange, in either order.
#pragma once

#include <list>

#include "core/codec/http2_head.h"
#include "core/http/body_allowance.h"
#include "instances/server/transport/output_queue.h"
#include "instances/server/transport/subscribers.h"
#include "instances/server/transport/upload.h"
#include "uring/loop.h"

namespace velocity {

class Http2Connection;

class Http2Stream final : private Exchange, private Upload::Receiver, private Subscribers::Entry {
 public:
  Http2Stream(Http2Connection& connection, std::int32_t id);

  // False when the list has grown too long to be worth decoding.
  [[nodiscard]] bool on_field(Field field, bool is_valid);
  void on_fields_end(bool ends_request);
  void on_body(std::string_view bytes);
  void on_request_end();

  // Sets nghttp2's flags for the next DATA frame, and returns its length or nghttp2's error.
  ssize_t plan_data(std::size_t bytes_max, std::uint32_t& flags);
  void send_data(std::size_t bytes);
  void on_response_sent();
  // The connection has sent all that it can for now.
  void note_waiting_output();
  void spill();
  // The socket has taken all frames, and the stream was on the connection's list for that.
  void on_output_drained();

  // Ends the stream at once. A handler that still has the exchange is told.
  void reset(std::uint32_t error_code);
  void abort();
  void close_record();

 private:
  friend class Http2Connection;

  enum class Input : std::uint8_t { kHead, kBody, kStreaming, kStoring, kDone };
  enum class Output : std::uint8_t { kNotStarted, kOpen, kComplete, kCut, kSent };

  [[nodiscard]] const RequestHead& request() const override { return head_.head(); }
  [[nodiscard]] RequestBody body() const override { return upload_.view(); }
  const Endpoints& socket_endpoints() override;
  [[nodiscard]] Time half_closed_at() const override { return kNever; }
  RequestRecord& record() override { return record_; }
  void set_responder(Responder& responder) override { responder_ = &responder; }
  void send_interim(const ResponseHead& head) override;
  void start(const ResponseHead& head) override;
  void write(std::string_view bytes) override;
  void write(Loan loan) override;
  void write(std::shared_ptr<const FileContent> content, std::uint64_t offset,
             std::uint64_t length) override;
  void end_body() override;
  void finish() override;
  void cut() override;
  [[nodiscard]] bool stream_body() override;
  void pause_input() override;
  void resume_input() override;
  [[nodiscard]] std::uint64_t unsent_bytes() const override { return queued_bytes_; }
  [[nodiscard]] bool is_blocked() const override;
  void await_output_drained() override;
  [[nodiscard]] bool admit_subscriber(unsigned sockets) override;
  [[nodiscard]] Exchange& release_request(Responder& responder) override;

  void on_body_written(std::optional<Refusal> refusal) override;
  void on_draining() override;
  void cut_off() override;

  [[nodiscard]] bool is_reading_body() const {
    return input_ == Input::kBody || input_ == Input::kStreaming;
  }
  Screening screen();
  void invite_body();
  void store_body(std::string_view bytes);
  void pass_on_body(std::string_view bytes);
  void end_input();
  void refuse_rest_of_request();
  void handle_once_stored();
  void pace_input();
  void reject(Refusal refusal);
  void await_input();
  void discard_body();
  void on_write_timeout();
  std::uint64_t admit(std::uint64_t bytes);
  void offer_output();
  [[nodiscard]] bool is_window_closed() const;
  void end_exchange();

  Http2Connection& connection_;
  HttpServer& server_;
  std::int32_t id_;
  Http2Head head_;
  Upload upload_;
  OutputQueue queue_;
  BodyAllowance allowance_;
  uring::Timer read_timeout_;
  uring::Timer write_timeout_;
  Spool::Charge unread_bytes_;  // Of a streamed body: what the responder got while it paused.
  RequestRecord record_;
  Responder* responder_ = nullptr;
  std::uint64_t queued_bytes_ = 0;
  std::size_t trailer_bytes_ = 0;
  Input input_ = Input::kHead;
  Output output_ = Output::kNotStarted;
  bool has_large_body_ = false;
  bool owes_continue_ = false;
  bool is_paused_ = false;  // By its responder.
  bool pauses_connection_ = false;
  bool awaits_drain_ = false;
  bool is_released_ = false;
  bool is_deferred_ = false;  // nghttp2 asks for no data until it is told to.

  // The connection's.
  std::list<Http2Stream>::iterator position_;
  ListLink<Http2Stream> drain_link_{this};
  std::size_t charged_head_bytes_ = 0;
  bool is_closed_ = false;
};

}  // namespace velocity
