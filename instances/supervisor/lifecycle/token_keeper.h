// The token that opens the routes below /Q/. It lasts as long as the server.
#pragma once

#include <memory>

#include "instances/supervisor/control/control_socket.h"
#include "instances/supervisor/lifecycle/plan.h"

namespace velocity {

class TokenKeeper {
 public:
  static Result<std::unique_ptr<TokenKeeper>> start(uring::Loop& loop);
  explicit TokenKeeper(std::string made) : made_{std::move(made)} {}

  // Fills in its own token if the settings have none, and warns of theirs if it is unsafe.
  void complete(Plan& plan) const;
  // From now on this is what `velocity token` prints.
  void put_in_force(const std::string& token) { in_force_ = token; }
  // For the log, so without the token.
  [[nodiscard]] std::string describe(const ServerSettings& settings) const;

 private:
  std::string made_;
  std::string in_force_;
  std::optional<ControlSocket> socket_;
};

}  // namespace velocity
