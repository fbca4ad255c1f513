#include "php/warmup/state/resource_audit.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>

#include "core/system/fd.h"
#include "core/system/files.h"
#include "core/system/socket_address.h"
#include "php/rewind/tasks.h"
#include "php/warmup/state/extensions.h"
#include "php/warmup/state/log_files.h"
#include "php/warmup/state/streams.h"
#include "php/zend/extension_api.h"

namespace velocity {
namespace {

std::string describe_socket(int socket) {
  SocketAddress peer;
  if (::getpeername(socket, peer.data(), &peer.size) != 0) return "a socket";
  return "a socket connected to " + (peer.is_unix() ? peer.host() : peer.authority());
}

// As php://stderr is, which loggers open early.
bool is_standard_stream(const struct stat& file) {
  return std::ranges::any_of(std::array{STDOUT_FILENO, STDERR_FILENO}, [&](int stream) {
    struct stat status {};
    return ::fstat(stream, &status) == 0 && status.st_dev == file.st_dev &&
           status.st_ino == file.st_ino;
  });
}

// A monitoring agent's, which has just reported the warm-up. Datagrams of workers cannot mingle.
bool is_agents_socket(int number) {
  int type = 0;
  socklen_t bytes = sizeof type;
  return ::getsockopt(number, SOL_SOCKET, SO_TYPE, &type, &bytes) == 0 && type == SOCK_DGRAM &&
         is_opened_by_request_end(number);
}

Result<WarmFile> inspect_descriptor(int number) {
  struct stat status {};
  ::fstat(number, &status);
  const int close_flag = (::fcntl(number, F_GETFD) & FD_CLOEXEC) != 0 ? O_CLOEXEC : 0;
  const WarmFile file{number, ::fcntl(number, F_GETFL) | close_flag, ::lseek(number, 0, SEEK_CUR),
                      is_standard_stream(status) || is_agents_socket(number)};
  if (file.is_shared) return file;
  if (S_ISSOCK(status.st_mode)) {
    return fail("left {} open, which all workers would share; close it, or connect on first use",
                describe_socket(number));
  }
  const std::string path = descriptor_path(number);
  if (!S_ISREG(status.st_mode) && !S_ISCHR(status.st_mode) && !S_ISDIR(status.st_mode)) {
    return fail("left {} open, which all workers would share; close it", path);
  }
  if (status.st_nlink == 0 || has_temporary_name(path)) {
    return fail("left the temporary file {} open, which all requests would share; close it", path);
  }
  const auto facts = read_file(fmt::format("/proc/self/fdinfo/{}", number));
  if (facts && facts->find("\nlock:") != std::string::npos) {
    return fail("left a lock on {}, which no request could take or release; unlock it", path);
  }
  if (S_ISREG(status.st_mode) && is_log(file)) {
    const std::string given = path_given_for(number);
    return suspend_log(file, given.empty() ? path : given);
  }
  if (!Fd{reopen(number, file.flags)}) {
    return fail_errno("left {} open, and workers cannot open it again", path);
  }
  return file;
}

Fd open_threads() { return Fd{::open("/proc/self/task", O_PATH | O_CLOEXEC)}; }

Result<> refuse_tasks(std::size_t first_threads) {
  if (has_other_threads(open_threads().borrow(), first_threads)) {
    return fail(
        "left a thread running, which a fork does not copy; use what started it in requests only");
  }
  if (has_child()) return fail("left a child process; wait for it to end");
  if (::alarm(0) != 0) return fail("left an alarm set; call pcntl_alarm() in requests only");
  struct sigaction action {};
  ::sigaction(SIGCHLD, nullptr, &action);
  if (action.sa_handler == SIG_IGN)
    return fail("ignores SIGCHLD, which would hide the deaths of workers");
  return {};
}

Result<> refuse_foreign_libraries() {
  for (const zend_object* object : live_objects()) {
    if (view_of(object->ce->name) == "FFI") {
      return fail(
          "left an FFI library loaded, which the first request would unload; use ffi.preload");
    }
  }
  return {};
}

}  // namespace

Result<ResourceAudit> ResourceAudit::note_start() {
  auto descriptors = list_descriptors();
  if (!descriptors) return fail(descriptors.error());
  auto mappings = list_mappings();
  if (!mappings) return fail(mappings.error());
  ResourceAudit audit;
  audit.descriptors_ = std::move(*descriptors);
  audit.mappings_ = std::move(*mappings);
  audit.threads_ = count_threads(open_threads().borrow());
  return audit;
}

Result<> ResourceAudit::refuse_shared_memory() const {
  const auto mappings = list_mappings();
  if (!mappings) return fail(mappings.error());
  for (const Mapping& mapping : *mappings) {
    const auto is_same = [&](const Mapping& old) { return old.overlaps(mapping); };
    if (!mapping.is_shared || !mapping.is_writable || std::ranges::any_of(mappings_, is_same))
      continue;
    if (mapping.name.ends_with("-shm")) {
      return fail("left the SQLite database {} open in WAL mode; close it, or connect on first use",
                  mapping.name.substr(0, mapping.name.rfind('-')));
    }
    return fail("left the shared memory {} attached; attach it in requests only", mapping.name);
  }
  return {};
}

Result<std::vector<WarmFile>> ResourceAudit::inspect() const {
  const auto descriptors = refuse_shared_memory()
                               .and_then(refuse_foreign_libraries)
                               .and_then([&] { return refuse_tasks(threads_); })
                               .and_then(list_descriptors);
  if (!descriptors) return fail(descriptors.error());
  std::vector<WarmFile> files;
  for (const int number : *descriptors) {
    if (std::ranges::binary_search(descriptors_, number)) continue;
    const auto file = inspect_descriptor(number);
    if (!file) return fail(file.error());
    files.push_back(*file);
  }
  if (files.size() > WarmFile::kCountMax) {
    return fail("left {} files open, and at most {} can be kept", files.size(),
                WarmFile::kCountMax);
  }
  return files;
}

}  // namespace velocity
