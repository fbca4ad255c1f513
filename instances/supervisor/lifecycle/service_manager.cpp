#include "instances/supervisor/lifecycle/service_manager.h"

#include <systemd/sd-daemon.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "core/base/log.h"

namespace velocity {
namespace {

constexpr const char* kNotifyVariable = "NOTIFY_SOCKET";
constexpr std::size_t kStatusBytesMax = 1024;  // systemd drops a message of over 4 KB whole.

}  // namespace

ServiceManager::ServiceManager() {
  if (const char* socket = std::getenv(kNotifyVariable)) socket_ = socket;
  ::unsetenv(kNotifyVariable);
}

void ServiceManager::ready(std::string_view status) const { notify("READY=1\n", status); }

void ServiceManager::reloading() const {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  notify(fmt::format("RELOADING=1\nMONOTONIC_USEC={}\n", now / std::chrono::microseconds{1}),
         "Reloading");
}

void ServiceManager::stopping(std::chrono::nanoseconds longest) const {
  notify(
      fmt::format("STOPPING=1\nEXTEND_TIMEOUT_USEC={}\n", longest / std::chrono::microseconds{1}),
      "Stopping");
}

void ServiceManager::failed(std::string_view reason) const { notify("", reason); }

void ServiceManager::notify(std::string_view assignments, std::string_view status) const {
  if (socket_.empty()) return;
  // A new line would begin another assignment.
  std::string line{status.substr(0, kStatusBytesMax)};
  std::ranges::replace_if(
      line, [](unsigned char byte) { return byte < ' '; }, ' ');
  const std::string message = fmt::format("{}STATUS={}", assignments, line);

  ::setenv(kNotifyVariable, socket_.c_str(), 1);
  const int result = ::sd_notify(/*unset_environment=*/1, message.c_str());
  if (result < 0) log::warning("cannot notify {}: {}", socket_, std::strerror(-result));
}

}  // namespace velocity
