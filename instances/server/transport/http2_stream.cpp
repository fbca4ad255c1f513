#include "instances/server/transport/http2_stream.h"

#include <nghttp2/nghttp2.h>

#include "core/base/log.h"
#include "instances/server/transport/http2_connection.h"
#include "instances/server/transport/http_server.h"
#include "instances/server/transport/stalled_reader.h"

namespace velocity {

Http2Stream::Http2Stream(Http2Connection& connection, std::int32_t id)
    : connection_{connection},
      server_{connection.server()},
      id_{id},
      queue_{server_.spool(), [this] { connection_.flush(); }, &connection.socket().output()},
      read_timeout_{server_.loop(), [this] { reject(upload_.time_out(server_, *this)); }},
      write_timeout_{server_.loop(), [this] { on_write_timeout(); }},
      unread_bytes_{server_.spool().memory()} {
  record().began_at = server_.now();
  await_input();
}

const Endpoints& Http2Stream::socket_endpoints() { return connection_.socket().endpoints(); }

// Exchanges that stay open

bool Http2Stream::admit_subscriber(unsigned sockets) {
  if (!server_.subscribers().admit(*this, sockets)) return false;
  connection_.add_subscriber();
  return true;
}

// The rest is freed from the loop, when no filter is on the stack.
Exchange& Http2Stream::release_request(Responder& responder) {
  responder_ = &responder;
  is_released_ = true;
  server_.close_record(*this, 0);
  connection_.await_output_drained(*this);
  return *this;
}

void Http2Stream::on_draining() {
  if (responder_ != nullptr) responder_->on_draining();
}

void Http2Stream::cut_off() { reset(NGHTTP2_CANCEL); }

// Ending

void Http2Stream::on_write_timeout() {
  const bool awaits_its_turn =
      nghttp2_session_get_stream_remote_window_size(connection_.session(), id_) > 0 &&
      connection_.is_sending();
  if (awaits_its_turn) return note_waiting_output();
  const log::ApplicationScope scope{server_.label_of(*this)};
  log_stalled_reader(socket_endpoints().remote, server_.settings().write_timeout, server_.now());
  reset(NGHTTP2_CANCEL);
}

void Http2Stream::reset(std::uint32_t error_code) {
  abort();
  nghttp2_submit_rst_stream(connection_.session(), NGHTTP2_FLAG_NONE, id_, error_code);
  connection_.flush();
}

void Http2Stream::close_record() {
  if (input_ != Input::kHead) server_.close_record(*this, queued_bytes_);
}

void Http2Stream::abort() {
  if (input_ == Input::kStoring) server_.take_over_upload(*this, upload_);
  // It may still read the record.
  if (Responder* responder = std::exchange(responder_, nullptr)) responder->on_abort();
  close_record();
  end_input();
  output_ = Output::kCut;
  write_timeout_.cancel();
  discard_body();
  queue_.clear();
  queued_bytes_ = 0;
}

}  // namespace velocity
