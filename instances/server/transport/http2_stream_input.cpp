// How an Http2Stream reads its request, and stores or streams the body.
#include <nghttp2/nghttp2.h>

#include "instances/server/exchange/answers.h"
#include "instances/server/transport/http2_connection.h"
#include "instances/server/transport/http2_stream.h"
#include "instances/server/transport/http_server.h"

namespace velocity {
namespace {

// Up to here a head that is too large gets its 431. Compression makes far larger ones cheap to
// send.
constexpr std::size_t kDecodedFieldBytesMax = 4 * kRequestHeadBytesMax;
// A larger body costs a buffer or a descriptor, of which HTTP/1 has only one for each connection.
constexpr std::size_t kSmallBodyBytesMax = 8 * kKiB;
constexpr Refusal kTooManyUploads{503, "more uploads are open than Q.webserver.maxConnections"};

}  // namespace

void Http2Stream::await_input() {
  if (is_paused_) return read_timeout_.cancel();
  read_timeout_.set(deadline_after(server_.now(), server_.settings().read_timeout));
}

bool Http2Stream::on_field(Field field, bool is_valid) {
  if (input_ != Input::kHead) {
    trailer_bytes_ += field_line_bytes(field);
  } else if (is_valid) {
    head_.add(field);
  } else {
    head_.add_malformed(field);
  }
  return head_.bytes() + trailer_bytes_ <= kDecodedFieldBytesMax;
}

void Http2Stream::on_fields_end(bool ends_request) {
  if (is_reading_body() && trailer_bytes_ > kRequestHeadBytesMax) {
    return reject(kTrailersTooLarge);
  }
  if (input_ != Input::kHead) return;

  if (const auto refusal = head_.finish(!ends_request)) return reject(*refusal);
  if (!connection_.is_admitted()) return reject(kTooManyConnections);
  input_ = Input::kBody;
  owes_continue_ = request().expects_continue;
  const Screening screening = ends_request ? Screening::kPassed : screen();
  if (input_ == Input::kBody) {
    if (const auto refusal = upload_.begin(server_, *this, *this)) return reject(*refusal);
  }
  if (ends_request || !is_reading_body()) return;
  await_input();
  if (screening != Screening::kPending) invite_body();
}

Screening Http2Stream::screen() {
  return upload_.screen(server_, *this, [this] {
    if (screen() != Screening::kPending) invite_body();
  });
}

void Http2Stream::invite_body() {
  if (!is_reading_body() || output_ != Output::kNotStarted || is_paused_) return;
  if (std::exchange(owes_continue_, false)) send_interim({.status = 100});
}

// The stream's window stays narrower by what its responder is not ready for.
void Http2Stream::on_body(std::string_view bytes) {
  if (bytes.empty()) return;
  if (input_ == Input::kBody) store_body(bytes);
  if (input_ == Input::kStreaming) pass_on_body(bytes);
  if (!is_paused_) nghttp2_session_consume_stream(connection_.session(), id_, bytes.size());
}

void Http2Stream::store_body(std::string_view bytes) {
  if (!has_large_body_ && body().size + bytes.size() > kSmallBodyBytesMax) {
    has_large_body_ = connection_.add_large_body();
    if (!has_large_body_) return reject(kTooManyUploads);
  }
  if (const auto refusal = upload_.append(server_, *this, bytes)) return reject(*refusal);
  await_input();
  pace_input();
}

void Http2Stream::pass_on_body(std::string_view bytes) {
  if (const auto refusal = upload_.append(server_, *this, bytes)) return reject(*refusal);
  if (responder_ != nullptr) responder_->on_input(bytes);
  if (input_ != Input::kStreaming) return;
  if (is_paused_) unread_bytes_.set(unread_bytes_.bytes() + bytes.size());
  await_input();
  pace_input();
}

void Http2Stream::on_request_end() {
  if (!is_reading_body()) return;
  if (const auto refusal = upload_.finish(server_, *this)) return reject(*refusal);
  if (input_ == Input::kBody) {
    input_ = Input::kStoring;
    return handle_once_stored();
  }
  end_input();
  pace_input();
  if (responder_ != nullptr) responder_->on_input_end();
}

void Http2Stream::end_input() {
  input_ = Input::kDone;
  read_timeout_.cancel();
}

void Http2Stream::on_body_written(std::optional<Refusal> refusal) {
  if (refusal) return reject(*refusal);
  await_input();
  pace_input();
  handle_once_stored();
}

void Http2Stream::handle_once_stored() {
  if (input_ != Input::kStoring || upload_.is_writing()) return;
  end_input();
  server_.handle(*this);
}

// The windows of all streams together are wider than there is memory for.
void Http2Stream::pace_input() {
  const bool is_behind =
      upload_.is_behind() || (input_ == Input::kStreaming && unread_bytes_.bytes() > 0 &&
                              server_.spool().memory_room() == 0);
  if (std::exchange(pauses_connection_, is_behind) == is_behind) return;
  is_behind ? connection_.pause_input() : connection_.resume_input();
}

void Http2Stream::discard_body() {
  upload_.discard();
  unread_bytes_.set(0);
  pace_input();
  if (std::exchange(has_large_body_, false)) connection_.remove_large_body();
}

void Http2Stream::reject(Refusal refusal) {
  if (Responder* responder = std::exchange(responder_, nullptr)) responder->on_abort();
  if (output_ != Output::kNotStarted) return cut();
  end_input();
  answer_status(*this, refusal.status, refusal.cause);
}

// Streamed bodies

bool Http2Stream::stream_body() {
  if (input_ != Input::kBody || !upload_.bypass(server_, request())) return false;
  input_ = Input::kStreaming;
  return true;
}

void Http2Stream::pause_input() {
  if (input_ != Input::kStreaming) return;
  is_paused_ = true;
  await_input();
}

void Http2Stream::resume_input() {
  if (!std::exchange(is_paused_, false)) return;
  const std::uint64_t unread_bytes = unread_bytes_.bytes();
  unread_bytes_.set(0);
  if (input_ != Input::kStreaming) return;
  nghttp2_session_consume_stream(connection_.session(), id_, unread_bytes);
  await_input();
  pace_input();
  invite_body();
  connection_.flush();
}

}  // namespace velocity
