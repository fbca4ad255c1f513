#include "instances/transport/http1_connection.h"

#include "core/base/log.h"
#include "core/http/http1_writer.h"
#include "instances/exchange/answers.h"
#include "instances/transport/http_server.h"

namespace velocity {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kBacklogBytesMax = 64 * kKiB;
// Long enough for a request that is already on its way, short enough for a brisk reload.
constexpr Duration kDrainingIdleMax = 2s;
constexpr Duration kLingerMax = 5s;
constexpr std::string_view kBodyTooLarge = "the body exceeds Q.webserver.maxBodySize";

}  // namespace

Http1Connection::Http1Connection(HttpServer& server, Fd socket,
                                 std::shared_ptr<const tls::Context> tls)
    : server_{server},
      stream_{server.services(), std::move(socket), std::move(tls), *this},
      timeout_{server.loop(), [this] { on_timeout(); }},
      idle_since_{server.now()} {
  timeout_.set(deadline_after(server_.now(), server_.settings().read_timeout));
}

// Reading

void Http1Connection::on_bytes(std::string_view bytes) {
  if (is_reading()) bytes.remove_prefix(parse(bytes));
  if (bytes.empty() || rejected_ || state_ >= State::kLingering) return;
  backlog_.erase(0, std::exchange(backlog_parsed_, 0));
  backlog_ += bytes;
  if (backlog_.size() > kBacklogBytesMax) stream_.pause_input();
}

// Stops after one request, and returns how much it has used.
std::size_t Http1Connection::parse(std::string_view bytes) {
  // Some clients send a blank line after a body, and that begins no request.
  if (state_ == State::kWaiting && bytes.find_first_not_of("\r\n") != std::string_view::npos) {
    state_ = State::kHead;
    idle_link_.unlink();
    timeout_.set(deadline_after(server_.now(), server_.settings().read_timeout));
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
      reject(rejection->status, rejection->cause);
    } else {
      break;
    }
  }
  // A head has one deadline for all of it; a body may take any time while it keeps coming.
  if (state_ == State::kBody) {
    timeout_.set(deadline_after(server_.now(), server_.settings().read_timeout));
  }
  return used;
}

void Http1Connection::on_head() {
  const RequestHead& head = parser_.head();
  state_ = State::kBody;
  version_ = head.version;
  is_head_request_ = head.method == "HEAD";
  if (!head.has_body()) return;

  if (head.content_length > server_.body_bytes_max()) return reject(413, kBodyTooLarge);
  body_.emplace(server_.spool(), head.content_length);
  if (head.expects_continue) send_interim({.status = 100});
}

void Http1Connection::on_body(std::string_view bytes) {
  if (body().size + bytes.size() > server_.body_bytes_max()) return reject(413, kBodyTooLarge);
  if (!body_) return;
  if (auto stored = body_->append(bytes); !stored) reject_unstored(stored.error());
}

void Http1Connection::on_request_end() {
  if (body_) {
    if (auto stored = body_->finish(); !stored) return reject_unstored(stored.error());
  }
  state_ = State::kAnswering;
  timeout_.cancel();
  ++requests_;
  server_.handler().handle(*this);
}

void Http1Connection::reject_unstored(const Error& error) {
  static log::Throttle throttle;
  if (throttle.allows(server_.now())) log::error("an upload was refused: {}", error.message);
  reject(503, "there is no room for the request body");
}

void Http1Connection::reject(int status, std::string_view cause) {
  rejected_ = true;
  idle_link_.unlink();
  timeout_.cancel();
  answer_status(*this, status, cause);
}

void Http1Connection::on_input_end() {
  half_closed_at_ = server_.now();
  if (state_ == State::kWaiting || state_ == State::kLingering) return close();
  if (is_reading()) reject(400, "the request ended early");
}

void Http1Connection::on_timeout() {
  if (state_ == State::kHead || state_ == State::kBody) {
    return reject(408, "the request did not arrive within Q.webserver.timeout.read");
  }
  close();
}

// Answering

void Http1Connection::send_interim(const ResponseHead& head) {
  if (version_ == HttpVersion::k10) return;  // RFC 9110, section 15.2.
  append_http1_interim_head(stream_.output().text(), head);
  stream_.flush();
}

void Http1Connection::start(const ResponseHead& head) {
  ResponseHead sent = head;
  if (sent.status == 204) sent.content_length.reset();

  response_ = {.has_body = !is_head_request_ && status_allows_body(sent.status)};
  if (response_.has_body) response_.bytes_left = sent.content_length;
  const bool unbounded = response_.has_body && !sent.content_length;
  response_.chunked = unbounded && version_ == HttpVersion::k11;
  response_.keep_alive = !rejected_ && request().keep_alive && unbounded == response_.chunked &&
                         requests_ < limit_or_all(server_.settings().keep_alive_max) &&
                         !server_.draining();

  append_http1_head(stream_.output().text(), sent,
                    {response_.chunked, response_.keep_alive, version_}, server_.date());
  server_.counters().count_response(sent.status);
  stream_.flush();
}

// Calls `push` with the part of `length` that belongs in the body.
template <class Push>
void Http1Connection::write_framed(std::uint64_t length, Push push) {
  if (!response_.has_body) length = 0;
  if (response_.bytes_left) {
    length = std::min(length, *response_.bytes_left);
    *response_.bytes_left -= length;
  }
  const bool is_chunk = response_.chunked && length > 0;
  if (is_chunk) append_chunk_size(stream_.output().text(), length);
  push(length);
  if (is_chunk) stream_.output().text() += kChunkEnd;
  stream_.flush();
}

void Http1Connection::write(std::string_view bytes) {
  write_framed(bytes.size(), [&](std::uint64_t length) {
    if (length > 0) stream_.output().text() += bytes.substr(0, length);
  });
}

void Http1Connection::write(Loan loan) {
  write_framed(loan.bytes().size(),
               [&](std::uint64_t length) { stream_.output().push(std::move(loan), length); });
}

void Http1Connection::write(std::shared_ptr<const FileContent> content, std::uint64_t offset,
                            std::uint64_t length) {
  write_framed(length, [&](std::uint64_t allowed) {
    stream_.output().push(std::move(content), offset, allowed);
  });
}

void Http1Connection::finish() {
  if (response_.bytes_left > 0U) return cut();
  if (response_.chunked) stream_.output().text() += kLastChunk;
  end_exchange();
}

void Http1Connection::cut() {
  response_.keep_alive = false;
  response_.needs_reset = response_.has_body && !response_.chunked && !response_.bytes_left;
  end_exchange();
}

void Http1Connection::end_exchange() {
  state_ = State::kFlushing;
  responder_ = nullptr;
  body_.reset();
  stream_.flush();
}

// Between requests, and after the last

void Http1Connection::on_output_drained() {
  if (state_ != State::kFlushing) return;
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
  idle_since_ = server_.now();
  server_.note_idle(*this);
  timeout_.set(deadline_after(idle_since_, server_.settings().keep_alive_timeout));
  if (server_.draining()) hurry();

  if (!backlog_.empty()) {
    backlog_parsed_ += parse(std::string_view{backlog_}.substr(backlog_parsed_));
    if (backlog_parsed_ < backlog_.size() && !is_reading()) return;
    std::string{}.swap(backlog_);
    backlog_parsed_ = 0;
    stream_.resume_input();
  }
  if (half_closed_at_ != kNever && is_reading()) on_input_end();
}

void Http1Connection::hurry() {
  if (state_ != State::kWaiting) return;
  timeout_.set(std::min(timeout_.deadline(), idle_since_ + kDrainingIdleMax));
}

// Closing on unread input sends a reset, which can overtake the response (RFC 9112, section 9.6).
void Http1Connection::linger() {
  state_ = State::kLingering;
  stream_.end_output();
  stream_.resume_input();
  timeout_.set_in(kLingerMax);
}

void Http1Connection::on_broken() {
  stream_.reset();
  close();
}

void Http1Connection::close() {
  if (std::exchange(state_, State::kClosed) == State::kClosed) return;
  if (Responder* responder = std::exchange(responder_, nullptr)) responder->on_abort();
  timeout_.cancel();
  stream_.close();
  server_.note_closing(*this);
}

void Http1Connection::on_closed() { server_.note_closed(*this); }

}  // namespace velocity
