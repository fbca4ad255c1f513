// How an Http2Stream queues its response, and hands it to nghttp2.
#include <fmt/format.h>
#include <nghttp2/nghttp2.h>

#include "core/base/log.h"
#include "instances/server/exchange/answers.h"
#include "instances/server/transport/http2_connection.h"
#include "instances/server/transport/http2_stream.h"
#include "instances/server/transport/http_server.h"

namespace velocity {
namespace {

// nghttp2 copies the fields, and puts their names in lower case.
class FieldList {
 public:
  explicit FieldList(const ResponseHead& head) : status_{head.status} {
    constexpr std::size_t kOwnFields = 4;
    fields_.reserve(head.fields.size() + kOwnFields);
    add({":status", {status_.data(), status_.size()}});
    for (const Field& field : head.fields) {
      // As from nginx, which drops it over HTTP/2 alone.
      if (head.status != 204 || !equals_ignoring_case(field.name, "Content-Type")) add(field);
    }
  }

  void add(Field field) {
    const auto raw = [](std::string_view text) {
      return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
    };
    fields_.push_back({raw(field.name), raw(field.value), field.name.size(), field.value.size()});
  }

  [[nodiscard]] const nghttp2_nv* data() const { return fields_.data(); }
  [[nodiscard]] std::size_t size() const { return fields_.size(); }

 private:
  fmt::format_int status_;
  std::vector<nghttp2_nv> fields_;
};

ssize_t plan_data_frame(nghttp2_session*, std::int32_t, std::uint8_t*, std::size_t bytes_max,
                        std::uint32_t* flags, nghttp2_data_source* source, void*) {
  return static_cast<Http2Stream*>(source->ptr)->plan_data(bytes_max, *flags);
}

}  // namespace

// Answering

void Http2Stream::send_interim(const ResponseHead& head) {
  const FieldList fields{head};
  nghttp2_submit_headers(connection_.session(), NGHTTP2_FLAG_NONE, id_, nullptr, fields.data(),
                         fields.size(), nullptr);
  connection_.flush();
}

void Http2Stream::start(const ResponseHead& head) {
  // The rest of a request that is not streamed will not be read.
  if (input_ != Input::kStreaming) end_input();
  allowance_ = {head, request().method == "HEAD"};
  output_ = allowance_.is_used_up() ? Output::kComplete : Output::kOpen;

  FieldList fields{head};
  fields.add({"server", kServerName});
  fields.add({"date", server_.date()});
  const fmt::format_int length{head.content_length.value_or(0)};
  if (head.states_length()) fields.add({"content-length", {length.data(), length.size()}});
  const nghttp2_data_provider data{{.ptr = this}, plan_data_frame};
  nghttp2_submit_response(connection_.session(), id_, fields.data(), fields.size(),
                          output_ == Output::kOpen ? &data : nullptr);
  record().status = head.status;
  if (is_subscriber()) server_.count_answer(record());  // As in HTTP/1.
  if (server_.is_crowded()) connection_.hurry();
  connection_.flush();
}

// Returns the part of `bytes` that the caller must queue.
std::uint64_t Http2Stream::admit(std::uint64_t bytes) {
  if (output_ != Output::kOpen) return 0;
  bytes = allowance_.take(bytes);
  queued_bytes_ += bytes;
  if (is_released_) {
    server_.counters().body_bytes.add(bytes);
  } else {
    record().body_bytes += bytes;
  }
  // As in HTTP/1, the client need not wait for a script that runs on after its last byte.
  if (allowance_.is_used_up()) output_ = Output::kComplete;
  offer_output();
  return bytes;
}

void Http2Stream::write(std::string_view bytes) {
  if (const std::uint64_t length = admit(bytes.size())) queue_.text() += bytes.substr(0, length);
}

void Http2Stream::write(Loan loan) {
  const std::uint64_t length = admit(loan.bytes().size());
  queue_.push(std::move(loan), length);
  connection_.flush();
}

void Http2Stream::write(std::shared_ptr<const FileContent> content, std::uint64_t offset,
                        std::uint64_t length) {
  length = admit(length);
  is_released_ ? queue_.push_message(std::move(content), offset, length)
               : queue_.push(std::move(content), offset, length);
}

void Http2Stream::end_body() {
  if (output_ != Output::kOpen || allowance_.is_short()) return;
  output_ = Output::kComplete;
  offer_output();
}

void Http2Stream::finish() {
  if (allowance_.is_short()) return cut();
  if (output_ == Output::kOpen) output_ = Output::kComplete;
  end_exchange();
}

// What is queued still goes out before the reset.
void Http2Stream::cut() {
  responder_ = nullptr;
  if (output_ == Output::kNotStarted || is_released_) reset(NGHTTP2_INTERNAL_ERROR);
  if (output_ == Output::kOpen) output_ = Output::kCut;
  end_exchange();
}

void Http2Stream::end_exchange() {
  server_.count_answer(record());
  if (output_ == Output::kSent) close_record();
  if (input_ == Input::kStreaming) {
    end_input();
    if (output_ == Output::kSent) refuse_rest_of_request();
  }
  responder_ = nullptr;
  discard_body();
  offer_output();
  if (is_closed_) connection_.forget(*this);
}

// Sending

void Http2Stream::offer_output() {
  if (std::exchange(is_deferred_, false)) nghttp2_session_resume_data(connection_.session(), id_);
  is_released_ ? connection_.flush_in_bulk() : connection_.flush();
}

void Http2Stream::await_output_drained() {
  awaits_drain_ = true;
  connection_.await_output_drained(*this);
  offer_output();
}

void Http2Stream::on_output_drained() {
  if (is_released_ && head_.bytes() > 0 && input_ == Input::kDone) {
    drop_attachment();
    discard_body();
    head_.release();
    connection_.charge_head(*this);
  }
  if (!awaits_drain_ || responder_ == nullptr) return;
  if (queued_bytes_ > 0) return connection_.await_output_drained(*this);
  awaits_drain_ = false;
  responder_->on_output_drained();
}

ssize_t Http2Stream::plan_data(std::size_t bytes_max, std::uint32_t& flags) {
  // nghttp2 answers this with RST_STREAM and INTERNAL_ERROR.
  if (queued_bytes_ == 0 && output_ == Output::kCut) return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
  if (queued_bytes_ == 0 && output_ == Output::kOpen) {
    is_deferred_ = true;
    return NGHTTP2_ERR_DEFERRED;
  }
  flags |= NGHTTP2_DATA_FLAG_NO_COPY;
  if (queued_bytes_ <= bytes_max && output_ == Output::kComplete) flags |= NGHTTP2_DATA_FLAG_EOF;
  return static_cast<ssize_t>(std::min(queued_bytes_, bytes_max));
}

void Http2Stream::send_data(std::size_t bytes) {
  queue_.pass_on(bytes);
  queued_bytes_ -= bytes;
  write_timeout_.cancel();
}

void Http2Stream::on_response_sent() {
  output_ = Output::kSent;
  if (responder_ == nullptr && record().is_counted) close_record();
  write_timeout_.cancel();
  if (input_ != Input::kStreaming) refuse_rest_of_request();
}

// RFC 9113, section 8.1.
void Http2Stream::refuse_rest_of_request() {
  if (nghttp2_session_get_stream_remote_close(connection_.session(), id_) == 0) {
    nghttp2_submit_rst_stream(connection_.session(), NGHTTP2_FLAG_NONE, id_, NGHTTP2_NO_ERROR);
  }
}

void Http2Stream::note_waiting_output() {
  if (queued_bytes_ == 0 && output_ != Output::kComplete && output_ != Output::kCut) return;
  if (write_timeout_.deadline() == kNever) {
    write_timeout_.set(deadline_after(server_.now(), server_.settings().write_timeout));
  }
  if (is_window_closed()) spill();
}

bool Http2Stream::is_window_closed() const {
  return nghttp2_session_get_stream_remote_window_size(connection_.session(), id_) <= 0 ||
         nghttp2_session_get_remote_window_size(connection_.session()) <= 0;
}

bool Http2Stream::is_blocked() const {
  return connection_.session() == nullptr || connection_.is_socket_full() || is_window_closed();
}

void Http2Stream::spill() {
  if (is_released_) return;
  if (auto spilled = queue_.spill(); !spilled) {
    const log::ApplicationScope scope{server_.label_of(*this)};
    static log::ApplicationThrottles throttle;
    if (throttle.allows(server_.now())) {
      log::error("a slow client holds its worker: {}{}", spilled.error().message,
                 request_tag(Exchange::id()));
    }
  }
}

}  // namespace velocity
