#include "instances/server/transport/http1_connection.h"

#include "instances/server/transport/http_server.h"

namespace velocity {
namespace {

// A refusal waits this long for the bytes that show which protocol to give it in.
constexpr Duration kRefusalDelayMax = std::chrono::seconds{1};

}  // namespace

Http1Connection::Http1Connection(HttpServer& server, Fd socket,
                                 std::shared_ptr<const tls::Context> tls, bool admitted)
    : Connection{server, std::move(socket), std::move(tls), admitted},
      timeout_{server.loop(), [this] { on_timeout(); }},
      may_be_http2_{server.settings().http2} {
  timeout_.set(
      deadline_after(server.now(), admitted ? server.settings().read_timeout : kRefusalDelayMax));
}

void Http1Connection::on_timeout() {
  if (!is_admitted() && is_reading()) return reject(kTooManyConnections);
  if (state_ >= State::kHead && state_ <= State::kStoring)
    return reject(upload_.time_out(server(), *this));
  state_ == State::kAnswering || state_ == State::kUpgraded ? catch_up() : close();
}

// Between requests, and after the last

void Http1Connection::on_output_drained() {
  if (std::exchange(wishes_.awaits_drain, false) && responder_ != nullptr) {
    return responder_->on_output_drained();
  }
  if (state_ != State::kFlushing) return;
  server().close_record(*this, 0);
  drop_attachment();
  if (response_.keep_alive) return await_request();
  if (response_.needs_reset) return on_broken();
  const bool more_may_come = is_last_request_ || request().keep_alive || !backlog_.empty();
  more_may_come&& half_closed_at_ == kNever ? linger() : close();
}

void Http1Connection::await_request() {
  state_ = State::kWaiting;
  parser_.reset();
  response_ = {};
  unlist();
  is_head_request_ = false;
  note_idle();
  timeout_.set(deadline_after(idle_since(), server().settings().keep_alive_timeout));
  if (server().draining()) hurry();

  if (!backlog_.empty()) {
    backlog_parsed_ +=
        static_cast<std::uint32_t>(parse(std::string_view{backlog_}.substr(backlog_parsed_)));
    if (backlog_parsed_ < backlog_.size() && !is_reading()) return;
    std::string{}.swap(backlog_);
    backlog_parsed_ = 0;
    if (!wishes_.pauses_input) socket().resume_input();
  }
  if (half_closed_at_ != kNever && is_reading()) on_input_end();
}

void Http1Connection::hurry() {
  if (state_ != State::kWaiting) return;
  timeout_.set(std::min(timeout_.deadline(), idle_since() + kDrainingIdleMax));
}

// Closing on unread input sends a reset, which can overtake the response (RFC 9112, section 9.6).
void Http1Connection::linger() {
  state_ = State::kLingering;
  socket().end_output();
  socket().resume_input();
  timeout_.set_in(kLingerMax);
}

std::string_view Http1Connection::application() { return server().label_of(*this); }

void Http1Connection::on_broken() {
  socket().reset();
  close();
}

void Http1Connection::close_records() {
  if (state_ != State::kHead) server().close_record(*this, socket().unsent_bytes());
}

void Http1Connection::close() {
  if (state_ == State::kStoring) server().take_over_upload(*this, upload_);
  // It may still read the record.
  if (Responder* responder = std::exchange(responder_, nullptr)) responder->on_abort();
  close_records();
  if (std::exchange(state_, State::kClosed) == State::kClosed) return;
  upload_.discard();
  timeout_.cancel();
  socket().close();
  server().free_place(*this);
  unlist();
}

}  // namespace velocity
