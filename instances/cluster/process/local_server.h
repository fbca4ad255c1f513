// This server, as its cluster sees it: the source of purges and records for the others, and the
// place where theirs take effect.
#pragma once

#include <map>

#include "instances/cluster/protocol/outbox.h"
#include "instances/shared/config/cluster_config.h"
#include "instances/shared/scoreboard/purge_board.h"
#include "instances/shared/scoreboard/push_board.h"
#include "uring/loop.h"

namespace velocity::cluster {

// What a Configure brings.
struct Configuration {
  ClusterConfig config;
  Scoreboard scoreboard;
  Fd purges;   // The ClusterBoard's reading end.
  Fd wake_fd;  // From the PushBoard.
};

class LocalServer {
 public:
  // `on_news` is scheduled when collect() may find something.
  LocalServer(uring::Loop& loop, Configuration configuration, uring::Task& on_news);

  void adopt(Configuration configuration);

  [[nodiscard]] std::uint64_t id() const { return scoreboard_.push().server(); }
  // It lasts until adopt().
  [[nodiscard]] ClusterRow& row() const { return scoreboard_.cluster().row(); }

  // Adds what has been purged and published here since the last call.
  void collect(Outbox& outbox);

  // Each ignores an application that this server does not have.
  void apply(const SharedPurges& shared);
  void apply(const SharedRecord& shared);
  // In these two, an empty name stands for all.
  void discard_pages(std::string_view application = {});
  void remove_members(std::uint64_t server, std::string_view application = {});
  // Has the instances tell their presence again, for that server.
  void announce(std::uint64_t asker);

 private:
  struct Application : ClusterApplication {
    std::size_t index = 0;
    push::Logs* logs = nullptr;
    std::array<push::Position, push::Logs::kCount> ends{};  // How far collect() is to read.
    bool has_warned_of_keys = false;

    // Nothing if it has no such space.
    [[nodiscard]] std::optional<std::uint64_t> key_digest_for(const push::Record& record) const;
  };

  void take_applications(std::vector<ClusterApplication> configured);
  [[nodiscard]] Application* find(std::string_view name);
  void collect_purges(Outbox& outbox);
  void collect_records(Application& application, std::size_t log_index, Outbox& outbox);
  void append(Application& application, const push::Record& record);

  uring::Loop& loop_;
  uring::Task& on_news_;
  Scoreboard scoreboard_;
  Fd purges_;
  Fd wake_fd_;
  std::map<std::string, Application, std::less<>> applications_;
  std::vector<Application*> hubs_;  // Those with logs.
  std::string packet_;
  std::string record_bytes_;
  uring::Operation purges_readable_;
  uring::Operation records_readable_;
  uring::Task wake_readers_;
};

}  // namespace velocity::cluster
