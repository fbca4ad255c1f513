// Serves admin.listen: the routes below /Q/ and nothing else. It is a server of its own, so that a
// full site leaves it free, and its traffic stays out of the site's figures.
#pragma once

#include "instances/server/transport/http_server.h"
#include "instances/shared/config/descriptor_limits.h"

namespace velocity::admin {

class Listener final : private Handler {
 public:
  // `figures` is for it alone.
  Listener(uring::Loop& loop, const TransportSettings& settings, OwnRoutes& routes,
           Scoreboard figures);

  HttpServer& server() { return server_; }

 private:
  void handle(Exchange& exchange) override;

  OwnRoutes& routes_;
  Scoreboard figures_;
  Scoreboard::Writer writer_;
  HttpServer server_;
  std::string path_;
};

}  // namespace velocity::admin
