// How an Http1Connection frames and ends a response.
#include "core/codec/http1_writer.h"
#include "instances/server/transport/http1_connection.h"
#include "instances/server/transport/http_server.h"

namespace velocity {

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
  write_framed(bytes.size(),
               [&](std::uint64_t length) { socket().write(bytes.substr(0, length)); });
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

void Http1Connection::await_output_drained() {
  wishes_.awaits_drain = true;
  socket().flush();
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

}  // namespace velocity
