// Tells systemd what the supervisor is doing. Without NOTIFY_SOCKET, it does nothing.
#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace velocity {

class ServiceManager {
 public:
  // Takes the variable out of the environment, which PHP and the jobs would inherit.
  ServiceManager();

  void ready(std::string_view status) const;
  void reloading() const;
  // The manager waits this long, even if its own limit is lower.
  void stopping(std::chrono::nanoseconds longest) const;
  void failed(std::string_view reason) const;

 private:
  void notify(std::string_view assignments, std::string_view status) const;

  std::string socket_;
};

}  // namespace velocity
