#include "instances/cluster/process/local_server.h"

#include <sys/socket.h>

#include "core/base/log.h"
#include "core/purge/message.h"

namespace velocity::cluster {
namespace {

// More than the socket holds.
constexpr unsigned kPurgePacketsInTurnMax = 16'384;

}  // namespace

std::optional<std::uint64_t> LocalServer::Application::key_digest_for(
    const push::Record& record) const {
  using enum push::Kind;
  if (record.kind == kOriginGone || record.kind == kAnnounceAgain) return 0;
  const PushFace face = record.kind == kMercureUpdate ? PushFace::kMercure : PushFace::kPusher;
  for (const ClusterSpace& each : spaces) {
    if (each.face == face && each.space == record.space) return each.key_digest;
  }
  return std::nullopt;
}

LocalServer::LocalServer(uring::Loop& loop, Configuration configuration, uring::Task& on_news)
    : loop_{loop},
      on_news_{on_news},
      scoreboard_{std::move(configuration.scoreboard)},
      purges_{std::move(configuration.purges)},
      wake_fd_{std::move(configuration.wake_fd)},
      packet_(cache::kPurgePacketBytesMax, '\0'),
      purges_readable_{loop, [this](int, std::string_view) { on_news_.schedule(); }},
      records_readable_{loop,
                        [this](int, std::string_view) {
                          PushBoard::clear_wake_fd(wake_fd_.borrow());
                          on_news_.schedule();
                        }},
      wake_readers_{loop, [this] { scoreboard_.push().wake_readers(); }} {
  purges_readable_.watch_readable(purges_.borrow());
  take_applications(std::move(configuration.config.applications));
}

void LocalServer::adopt(Configuration configuration) {
  std::vector<std::string> old_hubs;
  for (const Application* each : hubs_) old_hubs.push_back(each->name);
  records_readable_.forget();
  wake_fd_ = std::move(configuration.wake_fd);
  scoreboard_ = std::move(configuration.scoreboard);
  take_applications(std::move(configuration.config.applications));

  // The new instances may have begun before this process knew what they serve.
  discard_pages();
  for (Application* each : hubs_) {
    if (!std::ranges::binary_search(old_hubs, each->name))
      append(*each, {.kind = push::Kind::kAnnounceAgain, .origin = {id()}});
  }
}

void LocalServer::take_applications(std::vector<ClusterApplication> configured) {
  const auto earlier = std::exchange(applications_, {});
  for (std::size_t index = 0; index < configured.size(); ++index) {
    Application application{std::move(configured[index]), index, scoreboard_.push().logs(index)};
    if (const auto old = earlier.find(application.name); old != earlier.end() && old->second.logs)
      application.positions = old->second.positions;
    const std::string name = application.name;
    applications_.emplace(name, std::move(application));
  }

  hubs_.clear();
  for (auto& [name, application] : applications_) {
    if (application.logs != nullptr) hubs_.push_back(&application);
  }
  records_readable_.watch_readable(wake_fd_.borrow());
  on_news_.schedule();
}

LocalServer::Application* LocalServer::find(std::string_view name) {
  const auto found = applications_.find(name);
  return found != applications_.end() ? &found->second : nullptr;
}

// From this server

// A script may purge a page and then tell browsers to load it again. So no record goes before a
// purge that was made earlier.
void LocalServer::collect(Outbox& outbox) {
  for (Application* each : hubs_)
    std::ranges::transform(each->logs->all(), each->ends.begin(), &push::Log::end);
  collect_purges(outbox);
  if (row().has_lost_purges.exchange(false)) {
    outbox.note_loss({});
    row().dropped.add();
  }
  for (Application* each : hubs_) {
    for (std::size_t index = 0; index < push::Logs::kCount; ++index)
      collect_records(*each, index, outbox);
  }
}

void LocalServer::collect_purges(Outbox& outbox) {
  for (unsigned packets = 0; packets < kPurgePacketsInTurnMax; ++packets) {
    const ssize_t bytes = ::recv(purges_.borrow(), packet_.data(), packet_.size(), MSG_DONTWAIT);
    if (bytes <= 0) return;
    if (auto message = cache::decode_purge_message(std::string_view{packet_}.substr(0, bytes)))
      outbox.add(SharedPurges{message->application, std::move(message->purges)}, loop_.now());
  }
  on_news_.schedule();
}

void LocalServer::collect_records(Application& application, std::size_t log_index, Outbox& outbox) {
  using Reading = push::Log::Reading;
  const push::Log& log = *application.logs->all()[log_index];
  push::Position& position = application.positions[log_index];
  while (position < application.ends[log_index]) {
    push::Record record;
    const Reading reading = log.read(position, record, record_bytes_);
    if (reading == Reading::kEnd) return;
    if (reading == Reading::kLost) {
      const push::Position next = std::max(position + 1, log.begin());
      row().dropped.add(next - position);
      position = next;
      outbox.note_loss(application.name);
      continue;
    }
    ++position;
    if (record.origin.server != id()) continue;
    if (const auto digest = application.key_digest_for(record))
      outbox.add(SharedRecord{application.name, *digest, record}, loop_.now());
  }
}

// From the others

void LocalServer::apply(const SharedPurges& shared) {
  const Application* application = find(shared.application);
  if (application != nullptr && application->has_cache)
    scoreboard_.purges().apply_here(application->index, shared.purges);
}

void LocalServer::apply(const SharedRecord& shared) {
  Application* application = find(shared.application);
  if (application == nullptr || application->logs == nullptr) return;
  const std::optional<std::uint64_t> digest = application->key_digest_for(shared.record);
  if (!digest) return;
  if (*digest == shared.key_digest) return append(*application, shared.record);

  row().dropped.add();
  if (std::exchange(application->has_warned_of_keys, true)) return;
  log::warning(
      "another server has other keys for the push of {}, so its messages are dropped; if it does "
      "not belong to this cluster, give one of them another Q.webserver.cluster.name",
      application->name);
}

void LocalServer::discard_pages(std::string_view application) {
  for (const auto& [name, each] : applications_) {
    if (each.has_cache && (application.empty() || application == name))
      scoreboard_.purges().discard_pages(each.index);
  }
}

void LocalServer::remove_members(std::uint64_t server, std::string_view application) {
  for (Application* each : hubs_) {
    if (!application.empty() && application != each->name) continue;
    append(*each,
           {.kind = push::Kind::kOriginGone, .origin = {server, push::Origin::kWholeServer}});
  }
}

// In the asker's name, so that it goes no further.
void LocalServer::announce(std::uint64_t asker) {
  for (Application* each : hubs_)
    append(*each, {.kind = push::Kind::kAnnounceAgain, .origin = {asker}});
}

void LocalServer::append(Application& application, const push::Record& record) {
  if (!application.logs->of(record.kind).append(record)) row().dropped.add();
  wake_readers_.schedule();
}

}  // namespace velocity::cluster
