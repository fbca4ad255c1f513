// How an Http1Connection reads a request, and stores or streams its body.
#include "instances/server/exchange/answers.h"
#include "instances/server/transport/http1_connection.h"
#include "instances/server/transport/http2_connection.h"
#include "instances/server/transport/http_server.h"

namespace velocity {
namespace {

constexpr std::size_t kBacklogBytesMax = 64 * kKiB;
// Until it is complete, the HTTP/1 parser has no objection to it.
constexpr std::string_view kPrefaceLine = kHttp2Preface.substr(0, kHttp2Preface.find('\n') + 1);

}  // namespace

bool Http1Connection::switch_to_http2(std::string_view bytes) {
  const std::string_view awaited = kPrefaceLine.substr(preface_bytes_seen_);
  may_be_http2_ = is_reading() && !is_last_request_ && socket().may_speak_http2() &&
                  awaited.starts_with(bytes.substr(0, awaited.size()));
  if (!may_be_http2_) return false;
  if (bytes.size() < awaited.size()) {
    preface_bytes_seen_ += static_cast<std::uint8_t>(bytes.size());
    return false;
  }

  timeout_.cancel();
  auto successor = std::make_unique<Http2Connection>(this);
  successor->receive(kPrefaceLine);
  successor->receive(bytes.substr(awaited.size()));
  server().replace(*this, std::move(successor));
  return true;
}

void Http1Connection::on_bytes(std::string_view bytes) {
  // In a wave of subscribers, those ahead of it have left their places by now.
  if (!is_admitted() && is_reading() && server().find_place()) server().give_place(*this);
  if (may_be_http2_ && switch_to_http2(bytes)) return;
  if (!is_admitted() && is_reading()) return reject(kTooManyConnections);
  if (is_reading()) bytes.remove_prefix(parse(bytes));
  if (bytes.empty() || state_ >= State::kLingering) return;
  if (state_ == State::kUpgraded) {
    if (backlog_.empty() && responder_ != nullptr) return responder_->on_input(bytes);
  } else if (is_last_request_) {
    return;
  }
  backlog_.erase(0, std::exchange(backlog_parsed_, 0));
  backlog_ += bytes;
  if (backlog_.size() > kBacklogBytesMax) socket().pause_input();
}

// Stops after one request, and returns how much it has used.
std::size_t Http1Connection::parse(std::string_view bytes) {
  // Some clients send a blank line after a body, and that begins no request.
  if (state_ == State::kWaiting && bytes.find_first_not_of("\r\n") != std::string_view::npos) {
    state_ = State::kHead;
    record().began_at = server().now();
    note_busy();
    timeout_.set(deadline_after(server().now(), server().settings().read_timeout));
  }

  std::size_t used = 0;
  while (is_reading()) {
    const auto [consumed, event] = parser_.feed(bytes.substr(used));
    used += consumed;
    if (std::holds_alternative<Http1Parser::Head>(event)) {
      on_head();
    } else if (const auto* body = std::get_if<Http1Parser::Body>(&event)) {
      on_body(body->bytes);
    } else if (std::holds_alternative<Http1Parser::End>(event)) {
      on_request_end();
    } else if (const auto* rejection = std::get_if<Http1Parser::Reject>(&event)) {
      reject(*rejection);
    } else {
      break;
    }
  }
  if (state_ >= State::kBody && state_ <= State::kStoring) {
    await_body();
    if (upload_.is_behind()) socket().pause_input();
  }
  return used;
}

// A head has one deadline for all of it; a body may take any time while it keeps coming.
void Http1Connection::await_body() {
  if (wishes_.pauses_input) return timeout_.cancel();
  timeout_.set(deadline_after(server().now(), server().settings().read_timeout));
}

void Http1Connection::on_head() {
  const RequestHead& head = parser_.head();
  state_ = State::kBody;
  version_ = head.version;
  is_head_request_ = head.method == "HEAD";
  if (!head.has_body()) return;
  owes_continue_ = head.expects_continue;
  const Screening screening = screen();
  if (state_ == State::kBody) {
    if (const auto refusal = upload_.begin(server(), *this, *this)) return reject(*refusal);
  }
  if (screening != Screening::kPending) invite_body();
}

Screening Http1Connection::screen() {
  return upload_.screen(server(), *this, [this] {
    if (screen() != Screening::kPending) invite_body();
  });
}

void Http1Connection::invite_body() {
  if (!is_reading() || response_.has_started || wishes_.pauses_input) return;
  if (std::exchange(owes_continue_, false)) send_interim({.status = 100});
}

void Http1Connection::on_body(std::string_view bytes) {
  if (const auto refusal = upload_.append(server(), *this, bytes)) return reject(*refusal);
  if (state_ == State::kStreaming && responder_ != nullptr) responder_->on_input(bytes);
}

void Http1Connection::on_request_end() {
  if (const auto refusal = upload_.finish(server(), *this)) return reject(*refusal);
  if (state_ == State::kBody) {
    state_ = State::kStoring;
    return handle_once_stored();
  }
  state_ = State::kAnswering;
  timeout_.cancel();
  // Only input that runs shows that the client has left.
  if (std::exchange(wishes_.pauses_input, false)) socket().resume_input();
  if (responder_ != nullptr) responder_->on_input_end();
}

void Http1Connection::on_body_written(std::optional<Refusal> refusal) {
  if (refusal) return reject(*refusal);
  await_body();
  if (backlog_.size() <= kBacklogBytesMax) socket().resume_input();
  handle_once_stored();
}

void Http1Connection::handle_once_stored() {
  if (state_ != State::kStoring || upload_.is_writing()) return;
  state_ = State::kAnswering;
  timeout_.cancel();
  ++requests_;
  server().handle(*this);
}

void Http1Connection::reject(Refusal refusal) {
  is_last_request_ = true;
  if (!record().is_open()) record().began_at = server().now();
  note_busy();
  timeout_.cancel();
  if (Responder* responder = std::exchange(responder_, nullptr)) responder->on_abort();
  response_.has_started ? cut() : answer_status(*this, refusal.status, refusal.cause);
}

void Http1Connection::on_input_end() {
  half_closed_at_ = server().now();
  if (state_ == State::kWaiting || state_ == State::kLingering) return close();
  if (is_reading()) return reject({400, "the request ended early"});
  if (responder_ == nullptr) return;
  if (state_ != State::kUpgraded) return is_subscriber() ? close() : responder_->on_half_close();
  // Else catch_up() is due, and comes back here.
  if (timeout_.deadline() == kNever) responder_->on_input_end();
}

// Streamed bodies

bool Http1Connection::stream_body() {
  if (state_ != State::kBody || !upload_.bypass(server(), request())) return false;
  state_ = State::kStreaming;
  ++requests_;
  return true;
}

void Http1Connection::pause_input() {
  if (state_ != State::kStreaming && state_ != State::kUpgraded) return;
  wishes_.pauses_input = true;
  socket().pause_input();
  if (state_ == State::kStreaming) await_body();
}

void Http1Connection::resume_input() {
  if (!std::exchange(wishes_.pauses_input, false)) return;
  socket().resume_input();
  if (state_ != State::kStreaming) return;
  await_body();
  invite_body();
}

}  // namespace velocity
