#include "instances/supervisor/edge/listeners.h"

#include <fcntl.h>

namespace velocity {

Result<Listeners> Listeners::open(const ListenSettings& settings, const std::string& admin_place,
                                  const Listeners* serving) {
  Listeners listeners = serving != nullptr ? *serving : Listeners{};
  const auto open_group = [](bool is_wanted, const ListenAddress& address,
                             std::shared_ptr<ListenerGroup>& group, std::string& url) {
    const auto opened = is_wanted ? ListenerGroup::open(address, group) : nullptr;
    group = opened.value_or(nullptr);
    url = group ? group->url() : "";
    return opened.map([](const auto& /*group*/) {});
  };

  Result<> opened = open_group(true, plain_address(settings), listeners.plain_, listeners.address_);
  if (opened)
    opened = open_group(settings.https_port.has_value(), secure_address(settings),
                        listeners.secure_, listeners.https_address_);
  if (!opened) return fail(opened.error());
  opened = open_group(!settings.admin_listen.empty(), velocity::admin_address(settings),
                      listeners.admin_, listeners.admin_address_);
  if (!opened) return fail("{}: {}", admin_place, opened.error().message);
  return listeners;
}

// The groups may be the serving edge's, which would never accept on a socket that is added.
Result<> Listeners::grow_to(unsigned instances) {
  const std::size_t secure_before = secure_ ? secure_->size() : 0;
  Result<> grown;
  if (admin_) grown = admin_->grow_to(1);
  if (grown && secure_) grown = secure_->grow_to(instances);
  if (grown) grown = plain_->grow_to(instances);
  if (!grown && secure_) secure_->shrink_to(secure_before);
  return grown;
}

void Listeners::hand_plain(ManagedProcess& instance, unsigned index, unsigned instances) const {
  hand(*plain_, instance, index, instances);
  if (admin_) hand(*admin_, instance, index, instances);
}

void Listeners::hand_secure(ManagedProcess& instance, unsigned index, unsigned instances) const {
  hand(*secure_, instance, index, instances);
}

void Listeners::hand(const ListenerGroup& group, ManagedProcess& instance, unsigned index,
                     unsigned instances) const {
  const control::Serve order{.shared = group.size() < instances ? 1U : 0U,
                             .secure = group.secure() ? 1U : 0U,
                             .admin = &group == admin_.get() ? 1U : 0U};
  for (const int socket : group.sockets_of(index, instances)) {
    instance.send(order, {Fd{::fcntl(socket, F_DUPFD_CLOEXEC, 0)}});
  }
}

void Listeners::close() { plain_ = secure_ = admin_ = nullptr; }

}  // namespace velocity
