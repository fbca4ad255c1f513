#include "instances/server/transport/http2_connection.h"

#include <nghttp2/nghttp2.h>

#include <array>

#include "instances/server/transport/http_server.h"

namespace velocity {
namespace {

constexpr std::uint32_t kStreamsMax = 128;
constexpr std::size_t kAllHeadsBytesMax = 2 * kMiB;
// An upload goes to the spool as it arrives, so wide windows cost no memory. What a streamed body
// takes is charged to the spool too.
constexpr std::uint32_t kStreamWindowBytes = 4 * kMiB;
constexpr std::int32_t kConnectionWindowBytes = 16 * kMiB;
// What is framed can be neither overtaken nor taken back.
constexpr std::size_t kFramedBytesMax = 256 * kKiB;
// Roughly what a DATA frame's entries in the queue take, however short a window has made it.
constexpr std::size_t kDataFrameCostMin = 512;
constexpr std::size_t kWaitingFramesMax = 4096;
// nghttp2 compares this with its estimate for the worst case, not with a head's size.
constexpr std::size_t kEncodedHeadBytesMax = kMiB;
// A client that is still reading sends window updates, and a closed socket would answer those with
// a reset that destroys the rest of its responses.
constexpr Duration kRenewedLingerMax = std::chrono::seconds{30};

std::string_view as_text(const std::uint8_t* bytes, std::size_t length) {
  return {reinterpret_cast<const char*>(bytes), length};
}

void append_big_endian(std::string& out, std::size_t number, int bytes) {
  while (bytes-- > 0) out += static_cast<char>(number >> (8 * bytes));
}

// Written here, because a session that has failed may not be used again.
void append_goaway(std::string& out, std::int32_t last_stream, std::uint32_t error_code,
                   std::string_view cause) {
  append_big_endian(out, sizeof last_stream + sizeof error_code + cause.size(), 3);
  append_big_endian(out, NGHTTP2_GOAWAY, 1);
  append_big_endian(out, 0, 5);  // No flags, and no stream.
  append_big_endian(out, last_stream, 4);
  append_big_endian(out, error_code, 4);
  out += cause;
}

}  // namespace

struct Http2Connection::Callbacks {
  static Http2Connection& owner(void* self) { return *static_cast<Http2Connection*>(self); }

  static Http2Stream* find(nghttp2_session* session, std::int32_t id) {
    return static_cast<Http2Stream*>(nghttp2_session_get_stream_user_data(session, id));
  }

  static bool ends_stream(const nghttp2_frame* frame) {
    return (frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA) &&
           (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
  }

  static int on_begin_headers(nghttp2_session*, const nghttp2_frame* frame, void* self) {
    if (frame->headers.cat == NGHTTP2_HCAT_REQUEST) owner(self).open_stream(frame->hd.stream_id);
    return 0;
  }

  template <bool IsValid>
  static int on_header(nghttp2_session* session, const nghttp2_frame* frame,
                       const std::uint8_t* name, std::size_t name_bytes, const std::uint8_t* value,
                       std::size_t value_bytes, std::uint8_t, void*) {
    Http2Stream* stream = find(session, frame->hd.stream_id);
    const Field field{as_text(name, name_bytes), as_text(value, value_bytes)};
    if (stream != nullptr && stream->on_field(field, IsValid)) return 0;
    if (stream != nullptr) stream->reset(NGHTTP2_ENHANCE_YOUR_CALM);
    return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
  }

  static int on_data_chunk(nghttp2_session* session, std::uint8_t, std::int32_t id,
                           const std::uint8_t* bytes, std::size_t length, void*) {
    // At once, so that a stream that pauses holds up no other.
    nghttp2_session_consume_connection(session, length);
    if (Http2Stream* stream = find(session, id)) stream->on_body(as_text(bytes, length));
    return 0;
  }

  static int on_frame_received(nghttp2_session* session, const nghttp2_frame* frame, void* self) {
    if (frame->hd.type == NGHTTP2_PING && (frame->hd.flags & NGHTTP2_FLAG_ACK) != 0) {
      owner(self).name_last_stream();
    } else if (Http2Stream* stream = find(session, frame->hd.stream_id)) {
      if (frame->hd.type == NGHTTP2_HEADERS) owner(self).on_fields_end(*stream, ends_stream(frame));
      if (ends_stream(frame)) stream->on_request_end();
    }
    return 0;
  }

  static int on_stream_close(nghttp2_session* session, std::int32_t id, std::uint32_t, void* self) {
    if (Http2Stream* stream = find(session, id)) owner(self).on_stream_closed(*stream);
    return 0;
  }

  static int send_data(nghttp2_session*, nghttp2_frame*, const std::uint8_t* header,
                       std::size_t length, nghttp2_data_source* source, void* self) {
    Http2Connection& connection = owner(self);
    connection.socket().output().text(kHttp2FrameHeaderBytes) +=
        as_text(header, kHttp2FrameHeaderBytes);
    static_cast<Http2Stream*>(source->ptr)->send_data(length);
    connection.queued_bytes_ += std::max(kHttp2FrameHeaderBytes + length, kDataFrameCostMin);
    connection.data_sent_at_ = connection.server().now();
    connection.budget_.note_data_sent();
    return connection.is_congested() ? NGHTTP2_ERR_PAUSE : 0;
  }

  static int on_frame_sent(nghttp2_session* session, const nghttp2_frame* frame, void* self) {
    if (frame->hd.type == NGHTTP2_GOAWAY && owner(self).state_ == State::kWarned) {
      // Not sooner, since nghttp2 lets a ping overtake. Its answer proves that the client knows.
      nghttp2_submit_ping(session, NGHTTP2_FLAG_NONE, nullptr);
      owner(self).timeout_.set_in(kDrainingIdleMax);
    } else if (ends_stream(frame)) {
      owner(self).budget_.note_response();
      if (Http2Stream* stream = find(session, frame->hd.stream_id)) stream->on_response_sent();
    }
    return 0;
  }

  static nghttp2_session* make_session(Http2Connection& connection) {
    static const nghttp2_session_callbacks* const kCallbacks = [] {
      nghttp2_session_callbacks* made = nullptr;
      if (nghttp2_session_callbacks_new(&made) != 0) throw std::bad_alloc{};
      nghttp2_session_callbacks_set_on_begin_headers_callback(made, on_begin_headers);
      nghttp2_session_callbacks_set_on_header_callback(made, on_header<true>);
      nghttp2_session_callbacks_set_on_invalid_header_callback(made, on_header<false>);
      nghttp2_session_callbacks_set_on_data_chunk_recv_callback(made, on_data_chunk);
      nghttp2_session_callbacks_set_on_frame_recv_callback(made, on_frame_received);
      nghttp2_session_callbacks_set_on_stream_close_callback(made, on_stream_close);
      nghttp2_session_callbacks_set_send_data_callback(made, send_data);
      nghttp2_session_callbacks_set_on_frame_send_callback(made, on_frame_sent);
      return made;
    }();
    static const nghttp2_option* const kOptions = [] {
      nghttp2_option* made = nullptr;
      if (nghttp2_option_new(&made) != 0) throw std::bad_alloc{};
      nghttp2_option_set_no_closed_streams(made, 1);
      nghttp2_option_set_no_auto_window_update(made, 1);
      nghttp2_option_set_max_send_header_block_length(made, kEncodedHeadBytesMax);
      // Blanks around a value are trimmed, as in HTTP/1.
      nghttp2_option_set_no_rfc9113_leading_and_trailing_ws_validation(made, 1);
      return made;
    }();
    nghttp2_session* session = nullptr;
    if (nghttp2_session_server_new2(&session, kCallbacks, &connection, kOptions) != 0) {
      throw std::bad_alloc{};
    }
    return session;
  }
};

Http2Connection::Http2Connection(Connection* predecessor)
    : Connection{predecessor},
      session_{Callbacks::make_session(*this), nghttp2_session_del},
      budget_{server().now()},
      make_frames_{server().loop(), [this] { make_frames(); }},
      timeout_{server().loop(), [this] { on_timeout(); }} {
  socket().output().set_feeder(*this);
  timeout_.set(deadline_after(idle_since(), server().settings().read_timeout));

  constexpr std::array<nghttp2_settings_entry, 2> kSettings{
      {{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, kStreamsMax},
       {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, kStreamWindowBytes}}};
  nghttp2_submit_settings(session(), NGHTTP2_FLAG_NONE, kSettings.data(), kSettings.size());
  nghttp2_session_set_local_window_size(session(), NGHTTP2_FLAG_NONE, 0, kConnectionWindowBytes);
  make_frames();  // SETTINGS must come first, even before an error.
  if (server().draining()) hurry();
}

// Reading

void Http2Connection::receive(std::string_view bytes) {
  if (state_ == State::kLingering) {
    timeout_.set(std::min(server().now() + kLingerMax, linger_limit_));
  }
  if (!session_) return;
  budget_.note_input(bytes, server().now());
  if (budget_.has_too_many_frames()) {
    return go_away(NGHTTP2_ENHANCE_YOUR_CALM, "too many frames that lead to no response");
  }

  const ssize_t result = nghttp2_session_mem_recv(
      session(), reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  if (result < 0) {
    go_away(
        result == NGHTTP2_ERR_BAD_CLIENT_MAGIC ? NGHTTP2_PROTOCOL_ERROR : NGHTTP2_ENHANCE_YOUR_CALM,
        nghttp2_strerror(static_cast<int>(result)));
  } else if (budget_.has_too_many_resets()) {
    go_away(NGHTTP2_ENHANCE_YOUR_CALM, "too many streams were reset");
  } else if (nghttp2_session_get_outbound_queue_size(session()) > kWaitingFramesMax) {
    go_away(NGHTTP2_ENHANCE_YOUR_CALM, "too many frames wait to be read");
  } else {
    flush();
  }
}

void Http2Connection::open_stream(std::int32_t id) {
  // nghttp2 opens streams until the last GOAWAY has left, yet that tells the client to repeat them.
  if (state_ == State::kFinishing || head_bytes_ >= kAllHeadsBytesMax ||
      (!has_place() && !server().find_place())) {
    nghttp2_submit_rst_stream(session(), NGHTTP2_FLAG_NONE, id, NGHTTP2_REFUSED_STREAM);
    return;
  }
  if (!has_place()) server().give_place(*this);
  last_stream_ = id;
  const auto stream = streams_.emplace(streams_.end(), *this, id);
  stream->position_ = stream;
  nghttp2_session_set_stream_user_data(session(), id, &*stream);

  is_idle_ = false;
  note_busy();
  if (state_ == State::kServing) timeout_.cancel();
  if (++requests_ >= limit_or_all(server().settings().keep_alive_max) || !is_admitted()) hurry();
}

void Http2Connection::on_fields_end(Http2Stream& stream, bool ends_request) {
  charge_head(stream);
  stream.on_fields_end(ends_request);
}

void Http2Connection::charge_head(Http2Stream& stream) {
  head_bytes_ +=
      stream.head_.bytes() - std::exchange(stream.charged_head_bytes_, stream.head_.bytes());
}

// A reset counts whoever sent it, since a client can also provoke ours.
void Http2Connection::on_stream_closed(Http2Stream& stream) {
  stream.is_closed_ = true;
  if (stream.output_ != Http2Stream::Output::kSent) {
    if (stream.output_ != Http2Stream::Output::kCut) budget_.note_reset();
    stream.abort();
  } else if (stream.is_released_ || stream.input_ == Http2Stream::Input::kStreaming) {
    stream.abort();  // Its responder would wait for ever.
  }
  if (stream.responder_ == nullptr) forget(stream);
}

void Http2Connection::forget(Http2Stream& stream) {
  head_bytes_ -= stream.charged_head_bytes_;
  if (stream.is_subscriber()) --subscribers_;
  streams_.erase(stream.position_);
  settle_place();
}

void Http2Connection::add_subscriber() {
  ++subscribers_;
  settle_place();
}

// While all its streams are subscribers, their places stand for the connection's.
void Http2Connection::settle_place() {
  if (subscribers_ > 0 && subscribers_ == streams_.size()) return server().free_place(*this);
  if (has_place() || is_evicted_) return;
  if (!server().find_place()) hurry();
  server().give_place(*this);
}

bool Http2Connection::add_large_body() {
  if (large_bodies_ > 0 && !server().claim_body_place()) return false;
  ++large_bodies_;
  return true;
}

void Http2Connection::remove_large_body() {
  if (--large_bodies_ > 0) server().free_body_place();
}

// A window would not do: the client may send what it has been granted already.
void Http2Connection::pause_input() {
  if (input_pauses_++ == 0) socket().pause_input();
}

void Http2Connection::resume_input() {
  if (--input_pauses_ == 0) socket().resume_input();
}

// Writing

// In this order, so that the frames are made and sent in one turn.
void Http2Connection::flush() {
  make_frames_.schedule();
  socket().flush();
}

bool Http2Connection::is_congested() const { return queued_bytes_ >= kFramedBytesMax; }

// The socket has a deadline of its own.
bool Http2Connection::is_sending() const {
  return is_congested() ||
         server().now() < deadline_after(data_sent_at_, server().settings().write_timeout);
}

void Http2Connection::make_frames() {
  if (!session_) return;
  while (!is_congested()) {
    const std::uint8_t* frame = nullptr;
    const ssize_t length = nghttp2_session_mem_send(session(), &frame);
    if (length < 0) {
      return go_away(NGHTTP2_INTERNAL_ERROR, nghttp2_strerror(static_cast<int>(length)));
    }
    if (length == 0) break;
    socket().output().text() += as_text(frame, length);
    queued_bytes_ += length;
  }
  if (nghttp2_session_want_read(session()) == 0 && nghttp2_session_want_write(session()) == 0) {
    return end_session();
  }
  for (Http2Stream& stream : streams_) stream.note_waiting_output();
  socket().flush();
}

void Http2Connection::on_spill() {
  for (Http2Stream& stream : streams_) stream.spill();
}

void Http2Connection::on_output_drained() {
  const bool was_congested = is_congested();
  queued_bytes_ = 0;
  tell_streams_of_drain();
  if (state_ == State::kFlushing) {
    if (is_evicted_) return close();
    state_ = State::kLingering;
    socket().end_output();
    timeout_.set_in(kLingerMax);
  } else if (was_congested) {
    flush();
  } else if (state_ == State::kServing && streams_.empty() && !std::exchange(is_idle_, true)) {
    note_idle();
    timeout_.set(deadline_after(idle_since(), server().settings().keep_alive_timeout));
  }
}

// A responder may end any stream, or ask again.
void Http2Connection::tell_streams_of_drain() {
  IntrusiveList<Http2Stream> due;
  while (Http2Stream* stream = awaiting_drain_.front()) due.push_back(stream->drain_link_);
  while (Http2Stream* stream = due.front()) {
    stream->drain_link_.unlink();
    stream->on_output_drained();
  }
}

// Ending

// RFC 9113, section 6.8.
void Http2Connection::hurry() {
  if (state_ != State::kServing) return;
  state_ = State::kWarned;
  nghttp2_submit_shutdown_notice(session());
  timeout_.cancel();  // Until the notice is framed, the socket's deadline applies.
  flush();
}

void Http2Connection::name_last_stream() {
  if (state_ != State::kWarned) return;
  state_ = State::kFinishing;
  timeout_.cancel();
  nghttp2_submit_goaway(session(), NGHTTP2_FLAG_NONE, last_stream_, NGHTTP2_NO_ERROR, nullptr, 0);
  flush();
}

void Http2Connection::on_timeout() {
  if (state_ == State::kServing) return go_away(NGHTTP2_NO_ERROR, {});
  // A slow client takes minutes for what the kernel holds, and a reset would destroy that.
  if (state_ == State::kLingering && !has_failed_ && socket().is_delivering()) {
    linger_limit_ = server().now() + kRenewedLingerMax;
    return timeout_.set_in(kLingerMax);
  }
  state_ == State::kWarned ? name_last_stream() : close();
}

void Http2Connection::evict() {
  is_evicted_ = true;
  server().free_place(*this);
  go_away(NGHTTP2_NO_ERROR, {});
}

void Http2Connection::go_away(std::uint32_t error_code, std::string_view cause) {
  append_goaway(socket().output().text(), last_stream_, error_code, cause);
  end_session();
  has_failed_ = error_code != NGHTTP2_NO_ERROR;
  if (has_failed_) linger_limit_ = server().now() + kLingerMax;
}

void Http2Connection::end_session() {
  state_ = State::kFlushing;
  note_busy();
  timeout_.cancel();
  linger_limit_ = server().now() + kRenewedLingerMax;
  for (Http2Stream& stream : streams_) stream.abort();
  streams_.clear();
  if (std::exchange(subscribers_, 0) > 0 && !has_place()) server().give_place(*this);
  session_.reset();
  socket().flush();
}

// HTTP/2 has no use for a half-closed connection: the client could open no window.
void Http2Connection::on_input_end() { close(); }

void Http2Connection::on_broken() {
  socket().reset();
  close();
}

void Http2Connection::close_records() {
  for (Http2Stream& stream : streams_) stream.close_record();
}

void Http2Connection::close() {
  if (state_ == State::kClosed) return;
  end_session();
  state_ = State::kClosed;
  socket().close();
  server().free_place(*this);
}

}  // namespace velocity
