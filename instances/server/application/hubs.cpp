#include "instances/server/application/hubs.h"

#include "instances/server/mercure/face.h"
#include "instances/server/push/hub.h"
#include "instances/server/pusher/face.h"
#include "instances/shared/scoreboard/push_board.h"

namespace velocity::server {
namespace {

Result<> add_faces(push::Hub& hub, const PushSettings& settings) {
  if (const auto space = settings.space_of(PushFace::kPusher);
      space && !hub.has_face(PushFace::kPusher, *space))
    hub.add_face(PushFace::kPusher, *space, pusher::make_face(hub, *space));
  const auto space = settings.space_of(PushFace::kMercure);
  if (!space || hub.has_face(PushFace::kMercure, *space)) return {};
  return mercure::make_face(hub, settings.mercure).map([&](std::unique_ptr<push::Face> face) {
    hub.add_face(PushFace::kMercure, *space, std::move(face));
  });
}

}  // namespace

Hubs::Hubs(uring::Loop& loop)
    : loop_{loop},
      budget_{std::make_unique<push::Budget>(loop, &push::Hub::drop_for_memory)},
      waiting_{loop, [this](int, std::string_view) { on_wake(); }} {}

Hubs::~Hubs() = default;

Result<> Hubs::start(const EdgeConfig& config, const Scoreboard& shared,
                     Scoreboard::Writer& scoreboard) {
  for (std::uint32_t index = 0; index < config.applications.size(); ++index) {
    const EdgeApplication& application = config.applications[index];
    if (!application.has_push()) continue;
    const std::string_view label =
        config.applications.size() > 1 ? std::string_view{application.name} : "";
    const auto& hub = hubs_[index] = std::make_unique<push::Hub>(
        loop_, *budget_, shared, index, scoreboard.application(index), label,
        std::chrono::seconds{application.push_heartbeat_seconds});
    for (const SiteSettings& site : application.sites) {
      if (const Result<> added = add_faces(*hub, site.push); !added)
        return fail("{}{}{}", label, label.empty() ? "" : ": ", added.error().message);
    }
  }
  if (hubs_.empty()) return {};
  return shared.push().make_wake_fd().map(
      [this](Fd fd) { waiting_.watch_readable(wake_fd_.emplace(loop_, std::move(fd)).borrow()); });
}

push::Hub* Hubs::find(std::uint32_t application) const {
  const auto found = hubs_.find(application);
  return found != hubs_.end() ? found->second.get() : nullptr;
}

void Hubs::on_wake() {
  PushBoard::clear_wake_fd(wake_fd_->borrow());
  for (const auto& [index, hub] : hubs_) hub->catch_up();
}

}  // namespace velocity::server
