#include "core/routing/push_settings.h"

namespace velocity {
namespace {

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

}  // namespace

std::optional<std::uint64_t> PushSettings::space_of(PushFace face) const {
  if (face == PushFace::kMercure && mercure.is_on()) return mercure.space;
  if (face == PushFace::kPusher && pusher.is_on()) return pusher.space;
  return std::nullopt;
}

std::optional<PushFace> PushSettings::face_at(std::string_view path) const {
  if (mercure.is_on() && path == "/.well-known/mercure") return PushFace::kMercure;
  if (!pusher.is_on()) return std::nullopt;
  const bool is_pushers =
      take_prefix(path, "/app/")
          ? path == pusher.key
          : take_prefix(path, "/apps/") && take_prefix(path, pusher.id) && path.starts_with('/');
  return is_pushers ? std::optional{PushFace::kPusher} : std::nullopt;
}

}  // namespace velocity
