// The connections of an instance to its upstreams, and those of them that are kept between
// requests. All of it belongs to the instance's one thread.
#pragma once

#include <sys/uio.h>

#include "core/codec/response_parser.h"
#include "instances/server/proxy/upstream_addresses.h"
#include "instances/shared/scoreboard/scoreboard.h"
#include "uring/owning_list.h"

namespace velocity {

class UpstreamPool;

class UpstreamConnection final : public uring::Owned<UpstreamConnection> {
 public:
  // It is called from the loop, and may close or keep the connection in any call.
  class User {
   public:
    virtual void on_received(std::string_view bytes) = 0;
    // The socket has taken some bytes. The first time, that shows that it has connected.
    virtual void on_sent() = 0;
    // With an errno, or 0 if the upstream has closed its side. The user must close it.
    virtual void on_ended(int error) = 0;

   protected:
    ~User() = default;
  };

  // Only for the pool.
  UpstreamConnection(UpstreamPool& pool, Fd socket, AddressList addresses, User& user);

  [[nodiscard]] ResponseParser& parser() { return parser_; }

  // Bytes are dropped once the upstream has stopped reading, since it may still have answered.
  void write(std::initializer_list<std::string_view> pieces);
  void end_output();
  [[nodiscard]] std::size_t unsent_bytes() const {
    return sending_.size() - sent_ + queued_.size();
  }
  // Since it was opened or last kept.
  [[nodiscard]] bool has_sent_nothing() const {
    return output_ == Output::kUntried && !send_.active();
  }
  [[nodiscard]] bool has_sent_all() const {
    return output_ == Output::kOpen && unsent_bytes() == 0;
  }

  void pause_input();
  void resume_input();
  [[nodiscard]] bool is_paused() const { return input_ == Input::kPaused; }

  // After either, the user hears no more of it.
  void keep(IntrusiveList<UpstreamConnection>& kept);
  void close();

 private:
  friend class UpstreamPool;

  enum class Output { kUntried, kOpen, kEnding, kEnded };
  enum class Input { kNotYet, kWatched, kPaused, kClosed };

  void send();
  void on_send_result(int result);
  void receive();
  [[nodiscard]] bool is_quiet() const;
  void stop_keeping();

  UpstreamPool& pool_;
  AddressList addresses_;  // Its own was among them.
  User* user_;             // Null while it is kept, and once it is closed.
  Output output_ = Output::kUntried;
  Input input_ = Input::kNotYet;
  ResponseParser parser_;

  std::string sending_;  // The kernel may be reading it.
  std::size_t sent_ = 0;
  std::string queued_;
  iovec piece_{};
  msghdr message_{};

  Time kept_since_;
  ListLink<UpstreamConnection> upstream_link_{this};
  ListLink<UpstreamConnection> pool_link_{this};

  uring::Descriptor socket_;
  uring::Operation send_;
  uring::Operation writable_;
  uring::Operation readable_;
  uring::Timer idle_limit_;
};

// Those of one upstream, the longest idle first.
using KeptConnections = IntrusiveList<UpstreamConnection>;

class UpstreamPool {
 public:
  UpstreamPool(uring::Loop& loop, Scoreboard::Writer& scoreboard)
      : loop_{loop}, scoreboard_{scoreboard} {}

  UpstreamConnection& adopt(Fd socket, AddressList addresses, UpstreamConnection::User& user);
  // Null if none is left that leads to one of `addresses`, and is sound enough for the request.
  UpstreamConnection* reuse(KeptConnections& kept, const AddressList& addresses, bool is_repeatable,
                            UpstreamConnection::User& user);

 private:
  friend class UpstreamConnection;

  void discard(UpstreamConnection& connection);

  uring::Loop& loop_;
  Scoreboard::Writer& scoreboard_;
  std::string buffer_;  // For whichever connection reads.
  KeptConnections kept_;
  unsigned kept_count_ = 0;
  uring::OwningList<UpstreamConnection> connections_{loop_};
};

}  // namespace velocity
