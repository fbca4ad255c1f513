#include "instances/server/transport/http1_connection.h"

#include "core/codec/http1_writer.h"
#include "instances/server/exchange/answers.h"
#include "instances/server/transport/http2_connection.h"
#include "instances/server/transport/http_server.h"

namespace velocity {
namespace {

constexpr std::size_t kBacklogBytesMax = 64 * kKiB;
// A refusal waits this long for the bytes that show which protocol to give it in.
constexpr Duration kRefusalDelayMax = std::chrono::seconds{1};
// Until it is complete, the HTTP/1 parser has no objection to it.
constexpr std::string_view kPrefaceLine = kHttp2Preface.substr(0, kHttp2Preface.find('\n') + 1);

}  // namespace

Http1Connection::Http1Connection(HttpServer& server, Fd socket,
                                 std::shared_ptr<const tls::Context> tls, bool admitted)
    : Connection{server, std::move(socket), std::move(tls), admitted},
      timeout_{server.loop(), [this] { on_timeout(); }},
      may_be_http2_{server.settings().http2} {
  timeout_.set(
      deadline_after(server.now(), admitted ? server.settings().read_timeout : kRefusalDelayMax));
}

// Reading

bool Http1Connection::switch_to_http2(std::string_view bytes) {
  const std::string_view awaited = kPrefaceLine.substr(preface_bytes_seen_);
  may_be_http2_ = is_reading() && !rejected_ && socket().may_speak_http2() &&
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
  if (may_be_http2_ && switch_to_http2(bytes)) return;
  if (!is_admitted() && is_reading()) return reject(kTooManyConnections);
  if (is_reading()) bytes.remove_prefix(parse(bytes));
  if (bytes.empty() || rejected_ || state_ >= State::kLingering) return;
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
      if (const auto refusal = upload_.append(server(), *this, body->bytes)) reject(*refusal);
    } else if (std::holds_alternative<Http1Parser::End>(event)) {
      on_request_end();
    } else if (const auto* rejection = std::get_if<Http1Parser::Reject>(&event)) {
      reject(*rejection);
    } else {
      break;
    }
  }
  // A head has one deadline for all of it; a body may take any time while it keeps coming.
  if (state_ == State::kBody || state_ == State::kStoring) {
    timeout_.set(deadline_after(server().now(), server().settings().read_timeout));
    if (upload_.is_behind()) socket().pause_input();
  }
  return used;
}

void Http1Connection::on_head() {
  const RequestHead& head = parser_.head();
  state_ = State::kBody;
  version_ = head.version;
  is_head_request_ = head.method == "HEAD";
  if (!head.has_body()) return;
  const Screening screening = screen();
  if (screening == Screening::kRefused) return;
  if (const auto refusal = upload_.begin(server(), *this, *this)) return reject(*refusal);
  if (screening == Screening::kPassed && head.expects_continue) send_interim({.status = 100});
}

Screening Http1Connection::screen() {
  return upload_.screen(server(), *this, [this] {
    if (screen() == Screening::kPassed && request().expects_continue) send_interim({.status = 100});
  });
}

void Http1Connection::on_request_end() {
  if (const auto refusal = upload_.finish(server(), *this)) return reject(*refusal);
  state_ = State::kStoring;
  handle_once_stored();
}

void Http1Connection::on_body_written(std::optional<Refusal> refusal) {
  if (refusal) return reject(*refusal);
  timeout_.set(deadline_after(server().now(), server().settings().read_timeout));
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
  rejected_ = true;
  if (!record().is_open()) record().began_at = server().now();
  note_busy();
  timeout_.cancel();
  answer_status(*this, refusal.status, refusal.cause);
}

void Http1Connection::on_input_end() {
  half_closed_at_ = server().now();
  if (state_ == State::kWaiting || state_ == State::kLingering) return close();
  if (is_reading()) reject({400, "the request ended early"});
}

void Http1Connection::on_timeout() {
  if (!is_admitted() && is_reading()) return reject(kTooManyConnections);
  if (state_ >= State::kHead && state_ <= State::kStoring)
    return reject(upload_.time_out(server(), *this));
  close();
}

// Answering

void Http1Connection::send_interim(const ResponseHead& head) {
  if (version_ == HttpVersion::k10) return;  // RFC 9110, section 15.2.
  append_http1_interim_head(socket().output().text(), head);
  socket().flush();
}

void Http1Connection::start(const ResponseHead& head) {
  if (state_ == State::kBody) {  // The rest of the request will not be read.
    rejected_ = true;
    timeout_.cancel();
  }
  response_ = {.allowance = {head, is_head_request_}};
  const bool unbounded = response_.allowance.is_open_ended();
  response_.chunked = unbounded && version_ == HttpVersion::k11;
  response_.keep_alive = !rejected_ && request().keep_alive && unbounded == response_.chunked &&
                         requests_ < limit_or_all(server().settings().keep_alive_max) &&
                         !server().draining() && !server().is_crowded();

  append_http1_head(socket().output().text(), head,
                    {response_.chunked, response_.keep_alive, version_}, server().date());
  record().status = head.status;
  socket().flush();
}

// Calls `push` with the part of `length` that belongs in the body.
template <class Push>
void Http1Connection::write_framed(std::uint64_t length, Push push) {
  length = response_.allowance.take(length);
  record().body_bytes += length;
  const bool is_chunk = response_.chunked && length > 0;
  if (is_chunk) append_chunk_size(socket().output().text(), length);
  push(length);
  if (is_chunk) socket().output().text() += kChunkEnd;
  socket().flush();
}

void Http1Connection::write(std::string_view bytes) {
  write_framed(bytes.size(), [&](std::uint64_t length) {
    if (length > 0) socket().output().text() += bytes.substr(0, length);
  });
}

void Http1Connection::write(Loan loan) {
  write_framed(loan.bytes().size(),
               [&](std::uint64_t length) { socket().output().push(std::move(loan), length); });
}

void Http1Connection::write(std::shared_ptr<const FileContent> content, std::uint64_t offset,
                            std::uint64_t length) {
  write_framed(length, [&](std::uint64_t allowed) {
    socket().output().push(std::move(content), offset, allowed);
  });
}

void Http1Connection::end_body() {
  if (!std::exchange(response_.chunked, false)) return;
  response_.allowance = {};
  socket().output().text() += kLastChunk;
  socket().flush();
}

void Http1Connection::finish() {
  if (response_.allowance.is_short()) return cut();
  end_body();
  end_exchange();
}

void Http1Connection::cut() {
  socket().note_cut();
  response_.keep_alive = false;
  response_.needs_reset = response_.allowance.is_open_ended() && !response_.chunked;
  end_exchange();
}

void Http1Connection::end_exchange() {
  server().count_answer(record());
  state_ = State::kFlushing;
  responder_ = nullptr;
  upload_.discard();
  socket().flush();
}

// Between requests, and after the last

void Http1Connection::on_output_drained() {
  if (state_ != State::kFlushing) return;
  server().close_record(*this, 0);
  drop_attachment();
  if (response_.keep_alive) return await_request();
  if (response_.needs_reset) return on_broken();
  const bool more_may_come = rejected_ || request().keep_alive || !backlog_.empty();
  more_may_come&& half_closed_at_ == kNever ? linger() : close();
}

void Http1Connection::await_request() {
  state_ = State::kWaiting;
  parser_.reset();
  response_ = {};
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
    socket().resume_input();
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
  server().note_closing(*this);
}

}  // namespace velocity
