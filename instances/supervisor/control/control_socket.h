// The supervisor's end of the control socket. It hears only root and the supervisor's own user,
// and no process that descends from the supervisor, as all PHP does.
#pragma once

#include <functional>
#include <map>
#include <span>

#include "instances/supervisor/control/packet_listener.h"
#include "instances/supervisor/files/run_files.h"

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
  void hear(int socket, const ucred& peer, std::string_view request) const;

  Handlers handlers_;
  PacketListener listener_;
};

}  // namespace velocity
