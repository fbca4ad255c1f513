// One protocol's side of a hub, for one space of channels. It lives until the process exits.
#pragma once

#include "core/push/record.h"
#include "core/routing/push_settings.h"
#include "instances/server/exchange/exchange.h"

namespace velocity::push {

// One that the site's rules have let through. The views last only as long as the call.
struct Request {
  Exchange& exchange;
  const PushSettings&
      settings;            // Its site's, which last. Sites of one space may differ in origins.
  std::string_view path;   // Normalised.
  std::string_view query;  // As it was sent, without the "?".
  std::string_view body;   // All of it.
};

class Face {
 public:
  virtual ~Face() = default;

  // Answers at once, or sets a responder.
  virtual void handle(const Request& request) = 0;

  // In the log's order: those of its own kinds and space, whoever has appended them, and for Pusher
  // all of kOriginGone and kAnnounceAgain. The bytes last only as long as the call.
  virtual void on_record(const Record& record) = 0;
  // Records were overwritten before this instance had read them.
  virtual void on_lapped() = 0;
};

}  // namespace velocity::push
