// One HTTP/2 connection, on nghttp2. Frames are made once a turn, so that the responses of many
// streams leave in one send, and only while the socket keeps up.
#pragma once

#include <list>
#include <memory>

#include "core/codec/http2_budget.h"
#include "instances/server/transport/connection.h"
#include "instances/server/transport/http2_stream.h"

struct nghttp2_session;

namespace velocity {

class Http2Connection final : public Connection, private OutputQueue::Feeder {
 public:
  // `predecessor` has read the start of the preface, which receive() must be given again.
  explicit Http2Connection(Connection* predecessor);

  void receive(std::string_view bytes);
  void hurry() override;
  void evict() override;
  void close_records() override;

 private:
  friend class Http2Stream;
  struct Callbacks;

  enum class State : std::uint8_t {
    kServing,
    kWarned,     // A first GOAWAY is out, and requests that crossed it are still served.
    kFinishing,  // The last GOAWAY has named the streams that remain.
    kFlushing,   // The session is over, and its last frames are queued.
    kLingering,  // Our FIN is sent, and we wait for the client's.
    kClosed,
  };

  // For streams.
  [[nodiscard]] nghttp2_session* session() const { return session_.get(); }
  void flush();
  // For a stream that gets the same messages as thousands of others.
  void flush_in_bulk() { make_frames_.schedule_in_bulk(); }
  void await_output_drained(Http2Stream& stream) { awaiting_drain_.push_back(stream.drain_link_); }
  void charge_head(Http2Stream& stream);
  void add_subscriber();
  [[nodiscard]] bool is_socket_full() const { return socket().is_full(); }
  // Whether a stream that waits does so only for others.
  [[nodiscard]] bool is_sending() const;
  void forget(Http2Stream& stream);
  // The first always succeeds, so that no client can take another's room.
  [[nodiscard]] bool add_large_body();
  void remove_large_body();
  // Input goes on once each stream that paused it has resumed it.
  void pause_input();
  void resume_input();

  void on_bytes(std::string_view bytes) override { receive(bytes); }
  void on_input_end() override;
  void on_output_drained() override;
  void on_broken() override;
  void on_spill() override;

  void open_stream(std::int32_t id);
  void on_fields_end(Http2Stream& stream, bool ends_request);
  void on_stream_closed(Http2Stream& stream);
  void settle_place();
  void tell_streams_of_drain();
  [[nodiscard]] bool is_congested() const;
  void make_frames();
  void on_timeout();
  void name_last_stream();
  void go_away(std::uint32_t error_code, std::string_view cause);
  void end_session();
  void close();

  std::unique_ptr<nghttp2_session, void (*)(nghttp2_session*)> session_;
  IntrusiveList<Http2Stream> awaiting_drain_;
  std::list<Http2Stream> streams_;
  Http2Budget budget_;
  uring::Task make_frames_;
  uring::Timer timeout_;
  Time data_sent_at_;
  Time linger_limit_;
  std::size_t queued_bytes_ = 0;  // Since the socket last took everything.
  std::size_t head_bytes_ = 0;    // Of all streams.
  std::int32_t last_stream_ = 0;  // nghttp2's own figure also counts those that we refuse.
  unsigned requests_ = 0;
  unsigned subscribers_ = 0;
  unsigned large_bodies_ = 0;
  unsigned input_pauses_ = 0;
  State state_ = State::kServing;
  bool is_idle_ = true;
  bool is_evicted_ = false;
  bool has_failed_ = false;
};

}  // namespace velocity
