#include "instances/supervisor/edge/listeners.h"

#include <fcntl.h>

namespace velocity {

Result<Listeners> Listeners::open(const ListenSettings& settings, const std::string& admin_place,
                                  const Listeners* serving) {
  const auto reopen = [](const std::vector<ListenAddress>& addresses, Groups& groups) -> Result<> {
    const Groups old = std::exchange(groups, {});
    for (const ListenAddress& address : addresses) {
      auto group = ListenerGroup::open(address, old);
      if (!group) return fail(group.error());
      if (std::ranges::count(groups, *group) == 0) groups.push_back(std::move(*group));
    }
    return {};
  };

  Listeners listeners = serving != nullptr ? *serving : Listeners{};
  Result<> opened = reopen(plain_addresses(settings), listeners.plain_);
  if (opened) opened = reopen(secure_addresses(settings), listeners.secure_);
  if (!opened) return fail(opened.error());
  opened = reopen(admin_addresses(settings), listeners.admin_);
  if (!opened) return fail("{}: {}", admin_place, opened.error().message);
  listeners.note_addresses();
  return listeners;
}

void Listeners::note_addresses() {
  other_addresses_.clear();
  const auto note = [this](const Groups& groups, std::string& first) {
    first = groups.empty() ? "" : groups.front()->url();
    for (std::size_t i = 1; i < groups.size(); ++i) other_addresses_.push_back(groups[i]->url());
  };
  note(plain_, address_);
  note(secure_, https_address_);
  note(admin_, admin_address_);
}

// The groups may be the serving edge's, which would never accept on a socket that is added.
Result<> Listeners::grow_to(unsigned instances) {
  std::vector<std::pair<ListenerGroup*, std::size_t>> sizes_before;
  for (const Groups* groups : {&admin_, &secure_, &plain_}) {
    for (const auto& group : *groups) {
      sizes_before.emplace_back(group.get(), group->size());
      Result<> grown = group->grow_to(groups == &admin_ ? 1 : instances);
      if (grown) continue;
      for (const auto& [earlier, size] : sizes_before) earlier->shrink_to(size);
      return grown;
    }
  }
  return {};
}

void Listeners::hand_plain(ManagedProcess& instance, unsigned index, unsigned instances) const {
  hand(plain_, instance, index, instances);
  hand(admin_, instance, index, instances);
}

void Listeners::hand_secure(ManagedProcess& instance, unsigned index, unsigned instances) const {
  hand(secure_, instance, index, instances);
}

void Listeners::hand(const Groups& groups, ManagedProcess& instance, unsigned index,
                     unsigned instances) const {
  for (const auto& group : groups) {
    const control::Serve order{.shared = group->size() < instances ? 1U : 0U,
                               .secure = group->secure() ? 1U : 0U,
                               .admin = &groups == &admin_ ? 1U : 0U};
    for (const int socket : group->sockets_of(index, instances)) {
      instance.send(order, {Fd{::fcntl(socket, F_DUPFD_CLOEXEC, 0)}});
    }
  }
}

void Listeners::close() { plain_ = secure_ = admin_ = {}; }

}  // namespace velocity
