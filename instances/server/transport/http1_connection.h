// One HTTP/1 connection, which is also the exchange of its current request. A pipelined request
// begins when the response before it has left, which keeps their order and bounds their memory.
#pragma once

#include <string>

#include "core/codec/http1_parser.h"
#include "core/http/body_allowance.h"
#include "instances/server/transport/connection.h"
#include "instances/server/transport/subscribers.h"
#include "instances/server/transport/upload.h"

namespace velocity {

// Every connection begins as one, and hands over to HTTP/2 if its first bytes ask for that.
class Http1Connection final : public Connection,
                              private Exchange,
                              private Upload::Receiver,
                              private Subscribers::Entry {
 public:
  Http1Connection(HttpServer& server, Fd socket, std::shared_ptr<const tls::Context> tls,
                  bool admitted);

  void hurry() override;
  void evict() override { close(); }
  void close_records() override;

 private:
  enum class State : std::uint8_t {
    kWaiting,    // For a request's first byte.
    kHead,       // Reading it.
    kBody,       // Reading it.
    kStreaming,  // Reading it for the handler, which has the exchange.
    kStoring,    // The body's end is on its way to a disk.
    kAnswering,  // The handler has the exchange.
    kUpgraded,   // Likewise, and bytes pass as they are.
    kFlushing,   // The whole response is queued.
    kLingering,  // Our FIN is sent, and we wait for the client's.
    kClosed,
  };

  struct Response {
    BodyAllowance allowance;
    bool has_started = false;
    bool chunked = false;
    bool keep_alive = false;
    bool needs_reset = false;  // It was cut, and only a reset can tell the client so.
  };

  // What the responder has asked for.
  struct Wishes {
    bool pauses_input = false;
    bool awaits_drain = false;
    bool released_request = false;
  };

  [[nodiscard]] const RequestHead& request() const override { return parser_.head(); }
  [[nodiscard]] RequestBody body() const override { return upload_.view(); }
  const Endpoints& socket_endpoints() override { return socket().endpoints(); }
  [[nodiscard]] Time half_closed_at() const override { return half_closed_at_; }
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
  [[nodiscard]] bool can_upgrade() const override;
  [[nodiscard]] std::uint64_t unsent_bytes() const override { return socket().unsent_bytes(); }
  [[nodiscard]] bool is_blocked() const override { return socket().is_full(); }
  void await_output_drained() override;
  [[nodiscard]] bool admit_subscriber(unsigned sockets) override;
  [[nodiscard]] Exchange& release_request(Responder& responder) override;

  void on_bytes(std::string_view bytes) override;
  void on_input_end() override;
  void on_output_drained() override;
  void on_broken() override;
  std::string_view application() override;
  void on_body_written(std::optional<Refusal> refusal) override;
  void on_draining() override;
  void cut_off() override { on_broken(); }

  [[nodiscard]] bool is_reading() const { return state_ <= State::kStreaming; }
  bool switch_to_http2(std::string_view bytes);
  std::size_t parse(std::string_view bytes);
  void on_head();
  Screening screen();
  void invite_body();
  void on_body(std::string_view bytes);
  void await_body();
  void on_request_end();
  void handle_once_stored();
  // Answers with an error and closes, whatever has been read.
  void reject(Refusal refusal);
  void on_timeout();

  void upgrade(const ResponseHead& head);
  void stay_open();
  void catch_up();
  template <class Push>
  void write_framed(std::uint64_t length, Push push);
  void end_exchange();
  void await_request();
  void linger();
  void close();

  uring::Timer timeout_;
  Http1Parser parser_;
  Upload upload_;
  std::string backlog_;  // Input that came while a request was being answered.
  RequestRecord record_;
  Responder* responder_ = nullptr;
  Response response_;
  Wishes wishes_;
  Time half_closed_at_ = kNever;
  std::uint32_t backlog_parsed_ = 0;
  unsigned requests_ = 0;
  State state_ = State::kWaiting;
  HttpVersion version_ = HttpVersion::k11;
  bool is_head_request_ = false;
  bool owes_continue_ = false;
  bool is_last_request_ = false;  // What follows it is dropped.
  bool may_be_http2_;
  std::uint8_t preface_bytes_seen_ = 0;
};

}  // namespace velocity
