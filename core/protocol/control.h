// What the supervisor, instances and zygotes say to each other. Messages are plain structs, and
// the receiver checks every field: the sender may be less trusted than it is.
#pragma once

#include <sched.h>
#include <sys/types.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <variant>

#include "core/protocol/notes.h"
#include "core/protocol/version.h"

namespace velocity::control {

// Text inside a plain struct; what does not fit is cut off.
template <std::size_t kBytes>
class Text {
 public:
  Text() = default;
  explicit Text(std::string_view text) { text.copy(bytes_.data(), kBytes); }
  [[nodiscard]] std::string_view view() const {
    return {bytes_.data(), ::strnlen(bytes_.data(), kBytes)};
  }

 private:
  std::array<char, kBytes> bytes_{};
};

// Opens every channel, both ways. Channel sends and checks it.
struct Hello {
  std::uint32_t version = protocol_version();
};

// Zygote or instance to supervisor: the start failed, and the sender exits.
struct Failed {
  Text<2048> reason;
};

// Supervisor to the PHP master, with the new zygote's channel and its configuration.
struct Fork {
  std::uint32_t checks_apcu = 0;  // Workers have hung, so the zygote first tries APCu's locks.
};

// To the supervisor, from a child that it did not fork itself. It answers with the same.
struct Forked {
  pid_t pid;
};

// Zygote to supervisor, before Failed.
struct ApcuLocked {};

struct WarmState {
  std::uint32_t milliseconds = 0;
  std::uint32_t files = 0;
  std::uint32_t classes = 0;
  Text<3000> report;  // Sentences about what is impure in the warm-up, one on each line.
};

// Where PHP's settings put sessions, and how long they are to last.
struct SessionFiles {
  Text<1024> directory;  // Empty unless they are files.
  std::uint64_t lifetime_seconds;
};

// Zygote to supervisor: PHP has started, and any warm-up has run.
struct ZygoteReady {
  Text<32> php_version;
  Text<1024> ini_path;  // Empty when PHP found no php.ini.
  std::uint64_t post_bytes_max;
  SessionFiles sessions;
  WarmState warm;
};

// Zygote to supervisor: the warm-up's own scripts have run, so a failure may now be a lesson's.
struct LoadingLessons {};

// Zygote to supervisor: its warm state is no longer what a new warm-up would give.
struct Outdated {
  // kRewrite is a change that a request or a warm-up made.
  enum class Kind : std::uint32_t { kChange, kRewrite, kOpcache };

  Kind kind;
  Text<1024> cause;
  Text<1024> path;  // Of the file that was rewritten.
};

// Zygote to supervisor: a class that was learned does not load, or does more than declare.
struct Unlearn {
  Text<1024> class_name;
  Text<1024> reason;  // Completes a sentence about the class.
};

// Instance to supervisor: what a worker of that generation has noted.
struct Notes {
  std::uint32_t release;
  std::uint32_t generation;
  Text<kNotesBytesMax> list;
};

// Supervisor to zygote and to instance, each with one end of a new channel between the two.
// For an instance, that zygote replaces any earlier one of the release.
struct Attach {
  std::uint32_t release = 0;
  std::uint32_t generation = 0;
  std::uint32_t workers = 0;
  std::uint64_t post_bytes_max = 0;
};

// Instance to zygote, with the worker's channel, its ring and the read end of its lifeline.
struct Spawn {
  std::uint64_t worker;
  cpu_set_t cpus{};  // Empty for the zygote's own.
};

// Zygote to instance, in answer to Spawn.
struct Spawned {
  std::uint64_t worker;
  pid_t pid;  // 0 when there is no worker, and then `error` is an errno.
  int error;
};

// Instance to the worker's parent: its zygote, or the supervisor once that has died.
// The worker's whole process group is killed.
struct Kill {
  pid_t pid;
  // Not 0 if that request has timed out: a zygote then has the worker log where its script is and
  // kill itself. See timeout_signal.h.
  std::uint32_t timed_out_sequence = 0;
  std::uint32_t release = 0;
};

// A worker's parent to the instance, after reaping it.
struct Exited {
  pid_t pid;
  int wait_status;
};

// Instance to supervisor: its loop runs.
struct InstanceReady {
  Text<256> why_epoll;  // Empty unless it wanted io_uring and could not have it.
};

// Instance to supervisor: start a new generation, unless that one has been replaced already.
struct Renew {
  std::uint32_t release;
  std::uint32_t generation;
  std::uint32_t zygote_is_stuck;
  Text<512> reason;
};

// Supervisor to instance, with a file that holds tls::Secrets for its next connections. The first
// comes before any secure listener.
struct TlsKeys {
  std::uint32_t offloads;
};

// Instance to supervisor: lines wait for that file of the AccessLogTable.
struct OpenAccessLog {
  std::uint32_t file;
};

// Supervisor to instance, with that file or else an errno. Those that the supervisor holds open
// also come unasked: before any listener, and whenever they are reopened.
struct AccessLogFile {
  std::uint32_t file;
  int error = 0;
};

// Supervisor to instance: ask anew for the access logs that it has asked for and still holds.
struct ReopenAccessLogs {};

// Supervisor to instance, with a listener to accept on.
struct Serve {
  std::uint32_t shared;  // Other instances accept on the same one.
  std::uint32_t secure;
  std::uint32_t admin;  // It is that of admin.listen.
};

// Supervisor to instance: the server will stop, so /Q/health must fail from now on.
struct StopAhead {};

// Supervisor to instance: stop accepting, finish what has begun, and exit.
struct Drain {
  std::uint32_t limit_ms = 0;  // After that it is cut off. 0 if no limit is known.
};

// Instance to supervisor, and on to its successors: it drains, and holds no listener any more.
struct AcceptingEnded {};

// Instance to supervisor, on an operator's behalf.
struct Ask {
  enum class Kind : std::uint32_t { kResize, kRecycle, kRecycleAll, kConnections, kRunTask };
  static constexpr std::uint32_t kAllApplications = UINT32_MAX;

  std::uint32_t id = 0;
  Kind kind{};
  std::uint32_t number = 0;                      // The pool's size, or a worker's pid.
  std::uint32_t application = kAllApplications;  // An index into its configuration.
  Text<72> task;
};

// Who holds the server's sockets whose clients have hung up.
struct Connections {
  struct Holder {
    pid_t pid = 0;
    std::uint32_t count = 0;  // 0 ends the list.
    Text<16> role;
  };

  Text<8> source;  // "ebpf" or "proc".
  std::uint64_t open = 0;
  std::int64_t close_wait = -1;    // If the kernel does not tell.
  std::array<Holder, 64> holders;  // Those with most come first.
};

// Supervisor to instance, for the Ask of that id.
struct Answer {
  enum class Outcome : std::uint32_t { kDone, kRefused, kGone, kUnavailable };

  std::uint32_t id = 0;
  Outcome outcome = Outcome::kDone;
  Text<1024> reason;               // Unless it is done.
  std::uint64_t worker_index = 0;  // For kRecycle.
  Connections connections;         // For kConnections.
};

// Supervisor to instance.
struct Resize {
  std::uint32_t release;
  std::uint32_t workers;
};

// Supervisor to instance: replace that worker, or all for 0.
struct Recycle {
  pid_t pid;
  std::uint32_t release = 0;  // 0 for any.
};

// Supervisor to instance or zygote, when it may not look into them. They answer with the same, and
// their open smaps_rollup; so does each worker as it starts.
struct MemoryFile {};

// Supervisor to a new instance, with one descriptor of shared memory.
struct Inherit {};

// Supervisor to a new instance, after those, with a file that holds an InstanceStart.
struct Configure {};

// Supervisor to instance: what the limit on open files leaves for clients.
struct Capacity {
  std::uint32_t connections;
  std::uint32_t sockets;  // Those of requests that wait for a worker included.
  std::uint32_t subscribers;
  std::uint32_t descriptors;  // For the sockets of all these together.
};

// Supervisor to instance, which answers with the same once it has acted on all that came before.
struct Sync {
  std::uint64_t number;
};

// An instance learns of a release only when it needs one. Below, `application` is an index into its
// configuration, and `release` is a number that the supervisor never gives twice.

// Instance to supervisor: a request waits for that application's release.
struct Open {
  std::uint32_t application;
};

// Supervisor to instance, with a file that holds a ReleaseConfig. It serves only after a Switch.
struct Install {
  enum class Start : std::uint32_t {
    kOnDemand,
    kAtOnce,
    kOnTrial,         // The instance says when its first workers are ready,
    kOnCheckedTrial,  // and have passed the health check.
  };
  std::uint32_t application;
  std::uint32_t release;
  Start start;
};

// Instance to supervisor.
struct TrialEnded {
  std::uint32_t release;
  Text<2048> failure;  // Empty if it passed.
};

// Supervisor to instance: that release serves from now on, and the one before drains. With 0, the
// instance is to ask again.
struct Switch {
  std::uint32_t application;
  std::uint32_t release;
};

// Instance to supervisor, where they run as different users.
struct OpenDirectories {
  std::uint32_t release;
};

// Supervisor to instance, for each directory of the release in turn, with its descriptor if the
// application's user can reach it.
struct Directory {
  std::uint32_t release;
  std::uint32_t index;
};

// Instance to supervisor: it has a pool for the release, and wants an Attach.
struct Wake {
  std::uint32_t release;
};

// Instance to supervisor: that pool has ended.
struct Sleep {
  std::uint32_t release;
  std::uint32_t was_idle;  // Otherwise the release drains, or the instance does.
};

// Supervisor to instance: the release's PHP does not start. With 0, the application has no release.
struct Unavailable {
  std::uint32_t application;
  std::uint32_t release;
};

// Instance to supervisor: what is left of a release that has been replaced.
struct Draining {
  std::uint32_t release;
  std::uint32_t busy_workers;
  std::uint32_t pending_requests;
};

// Supervisor to instance: end the release's requests now. One that has yet to serve never will.
struct Cut {
  std::uint32_t release;
  Text<256> cause;
};

// Instance to supervisor: it has let go of the release.
struct Uninstalled {
  std::uint32_t release;
};

// The supervisor sends velocity-acme a Configure, with a file that holds its task.

// velocity-acme to supervisor, which answers with the same once the instances would answer it.
struct Challenge {
  Text<512> key_authorization;
};

// velocity-acme to supervisor, with a file that holds the certificate and its issuers.
struct Issued {};

// velocity-acme to supervisor: when the authority wants a certificate renewed, in Unix seconds.
struct RenewalWindow {
  std::int64_t start = 0;  // Both are 0 if it does not say.
  std::int64_t end = 0;
  std::int64_t retry_after_seconds = 0;
};

// velocity-acme to supervisor, in place of either.
struct AcmeFailed {
  Text<1024> reason;
  std::int64_t retry_after_seconds = 0;
  std::uint32_t in_challenge = 0;  // Another kind of challenge might pass.
};

// Hello stays first, so that any two versions can tell that they differ.
using Message =
    std::variant<Hello, Failed, ZygoteReady, Attach, Spawn, Spawned, Kill, Exited, InstanceReady,
                 Renew, Serve, StopAhead, Drain, AcceptingEnded, Unlearn, Notes, LoadingLessons,
                 Outdated, TlsKeys, Ask, Answer, Resize, Recycle, MemoryFile, OpenAccessLog,
                 AccessLogFile, ReopenAccessLogs, Fork, Forked, ApcuLocked, Inherit, Configure,
                 Capacity, Sync, Open, Install, TrialEnded, Switch, OpenDirectories, Directory,
                 Wake, Sleep, Unavailable, Draining, Cut, Uninstalled, Challenge, Issued,
                 RenewalWindow, AcmeFailed>;

// 0 for a message that names none.
inline std::uint32_t release_of(const Message& message) {
  return std::visit(
      [](const auto& body) -> std::uint32_t {
        if constexpr (requires { body.release; }) return body.release;
        return 0;
      },
      message);
}

}  // namespace velocity::control
