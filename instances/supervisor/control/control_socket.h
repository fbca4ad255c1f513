// The supervisor's end of the control socket. It hears only root and the supervisor's own user,
// and no process that descends from the supervisor, as all PHP does.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <span>

#include "core/base/backoff.h"
#include "instances/supervisor/files/run_files.h"
#include "uring/loop.h"

namespace velocity {

// A command that waits for its answer. It may be kept until the answer is known.
class Caller {
 public:
  explicit Caller(Fd socket) : socket_{std::move(socket)} {}

  void ask_to_wait(Duration longest) const;
  void answer(const Result<std::string>& outcome) const;

 private:
  void send(std::string_view word, std::string_view text, std::span<const int> files = {}) const;

  Fd socket_;
};

class ControlSocket {
 public:
  using Handler = std::function<void(Caller caller, std::string_view argument)>;
  using Handlers = std::map<std::string_view, Handler>;  // By the request's name.

  static constexpr std::size_t kCallersMax = 64;

  // For the holder of the pid file.
  static Result<Fd> listen(const RunFiles& files);
  ControlSocket(uring::Loop& loop, Fd listener, Handlers handlers);

 private:
  // A connection whose request has not come yet.
  struct Newcomer {
    Newcomer(ControlSocket& owner, Fd accepted);

    uring::Descriptor socket;
    uring::Operation readable;
    uring::Timer limit;
    bool done = false;
  };

  void admit(int result);
  void hear(Newcomer& newcomer);
  void dismiss(Newcomer& newcomer);
  void dispatch(Caller caller, std::string_view request) const;

  uring::Loop& loop_;
  Handlers handlers_;
  uring::Descriptor listener_;
  uring::Operation accepting_;
  Backoff accept_backoff_{Backoff::kShortage};
  uring::Timer accept_again_;
  std::list<Newcomer> newcomers_;
  uring::Task sweep_;
};

}  // namespace velocity
