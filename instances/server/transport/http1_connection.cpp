#include "instances/server/transport/http1_connection.h"

#include "core/codec/http1_writer.h"
#include "core/http/syntax.h"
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

void Http1Connection::on_timeout() {
  if (!is_admitted() && is_reading()) return reject(kTooManyConnections);
  if (state_ >= State::kHead && state_ <= State::kStoring)
    return reject(upload_.time_out(server(), *this));
  state_ == State::kAnswering || state_ == State::kUpgraded ? catch_up() : close();
}

// Streaming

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

void Http1Connection::await_output_drained() {
  wishes_.awaits_drain = true;
  socket().flush();
}

// Exchanges that stay open

// RFC 9110, section 7.8.
bool Http1Connection::can_upgrade() const {
  const RequestHead& head = request();
  const auto names_upgrade = [](const Field& field) {
    return equals_ignoring_case(field.name, "Connection") && lists_token(field.value, "upgrade");
  };
  return state_ == State::kAnswering && version_ == HttpVersion::k11 && !is_head_request_ &&
         !head.chunked && head.content_length.value_or(0) == 0 && head.find("Upgrade") &&
         std::ranges::any_of(head.fields, names_upgrade);
}

void Http1Connection::upgrade(const ResponseHead& head) {
  std::vector<Field> fields{head.fields.begin(), head.fields.end()};
  fields.push_back({"Connection", "Upgrade"});
  append_http1_head(socket().output().text(),
                    {.status = head.status, .reason = head.reason, .fields = fields},
                    {.keep_alive = true}, server().date());
  state_ = State::kUpgraded;
  response_ = {.allowance = BodyAllowance::unlimited(), .has_started = true};
  record().status = head.status;
  server().subscribers().add(*this);
  stay_open();
  socket().flush();
}

bool Http1Connection::admit_subscriber(unsigned sockets) {
  if (!server().subscribers().admit(*this, sockets)) return false;
  server().free_place(*this);
  return true;
}

// It is counted now, since its hours would say nothing about the server's speed.
void Http1Connection::stay_open() {
  is_last_request_ = true;
  server().count_answer(record());
  if (!is_reading()) timeout_.set(server().now());
}

Exchange& Http1Connection::release_request(Responder& responder) {
  responder_ = &responder;
  wishes_.released_request = true;
  server().close_record(*this, 0);
  socket().note_one_of_many();
  if (!is_reading()) timeout_.set(server().now());
  return *this;
}

// What could not be done while the handler, or a filter, was still on the stack.
void Http1Connection::catch_up() {
  if (wishes_.released_request) {
    drop_attachment();
    parser_.release();
    upload_.discard();
  }
  const std::string early_input = std::exchange(backlog_, {});
  const std::string_view unread =
      std::string_view{early_input}.substr(std::exchange(backlog_parsed_, 0));
  if (!wishes_.pauses_input) socket().resume_input();
  if (state_ == State::kUpgraded && responder_ != nullptr && !unread.empty()) {
    responder_->on_input(unread);
  }
  if (half_closed_at_ != kNever && responder_ != nullptr) on_input_end();
}

void Http1Connection::on_draining() {
  if (responder_ != nullptr) responder_->on_draining();
}

// Answering

void Http1Connection::send_interim(const ResponseHead& head) {
  if (version_ == HttpVersion::k10) return;  // RFC 9110, section 15.2.
  append_http1_interim_head(socket().output().text(), head);
  socket().flush();
}

void Http1Connection::start(const ResponseHead& head) {
  if (head.status == 101 && can_upgrade()) return upgrade(head);
  if (state_ == State::kBody) {  // The rest of the request will not be read.
    is_last_request_ = true;
    timeout_.cancel();
  }
  // The handler may end before the body does, and by then the head cannot say so.
  if (state_ == State::kStreaming) is_last_request_ = true;
  record().status = head.status;
  if (is_subscriber()) stay_open();

  response_ = {.allowance = {head, is_head_request_}, .has_started = true};
  const bool unbounded = response_.allowance.is_open_ended();
  // Without chunks, all subscribers can be sent the very same bytes.
  response_.chunked = unbounded && version_ == HttpVersion::k11 && !is_subscriber();
  response_.keep_alive = !is_last_request_ && request().keep_alive &&
                         unbounded == response_.chunked &&
                         requests_ < limit_or_all(server().settings().keep_alive_max) &&
                         !server().draining() && !server().is_crowded();

  append_http1_head(socket().output().text(), head,
                    {response_.chunked, response_.keep_alive, version_}, server().date());
  socket().flush();
}

// Calls `push` with the part of `length` that belongs in the body.
template <class Push>
void Http1Connection::write_framed(std::uint64_t length, Push push) {
  length = response_.allowance.take(length);
  if (wishes_.released_request) {
    server().counters().body_bytes.add(length);
  } else {
    record().body_bytes += length;
  }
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
    OutputQueue& output = socket().output();
    wishes_.released_request ? output.push_message(std::move(content), offset, allowed)
                             : output.push(std::move(content), offset, allowed);
  });
}

void Http1Connection::end_body() {
  if (state_ == State::kUpgraded) {
    response_.allowance = {};
    return socket().end_output();
  }
  if (!std::exchange(response_.chunked, false)) return;
  response_.allowance = {};
  socket().output().text() += kLastChunk;
  socket().flush();
}

void Http1Connection::finish() {
  if (response_.allowance.is_short()) return cut();
  if (state_ != State::kUpgraded) end_body();
  end_exchange();
}

void Http1Connection::cut() {
  if (wishes_.released_request) {
    responder_ = nullptr;
    return on_broken();
  }
  socket().note_cut();
  response_.keep_alive = false;
  response_.needs_reset = response_.allowance.is_open_ended() && !response_.chunked;
  end_exchange();
}

void Http1Connection::end_exchange() {
  server().count_answer(record());
  if (is_reading()) is_last_request_ = true;
  state_ = State::kFlushing;
  responder_ = nullptr;
  timeout_.cancel();
  // A client may not read until it has sent everything.
  if (std::exchange(wishes_.pauses_input, false)) socket().resume_input();
  upload_.discard();
  socket().flush();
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
