#include "instances/supervisor/files/writable.h"

#include "core/base/log.h"
#include "core/settings/velocity_ini.h"
#include "instances/supervisor/files/guarded_path.h"
#include "instances/supervisor/files/run_files.h"

namespace velocity {
namespace {

constexpr unsigned kTreeDepthMax = 128;  // Each level holds two descriptors.

// Gives one tree away, and keeps count of what it had to leave.
class TreeHandover {
 public:
  TreeHandover(const Identity& worker, const RunFiles* run_files, std::set<uid_t> spared)
      : worker_{worker}, run_files_{run_files}, spared_{std::move(spared)} {}

  // NOLINTNEXTLINE(misc-no-recursion): kTreeDepthMax bounds it.
  void give(const PinnedFile& file, const std::filesystem::path& path, unsigned depth) {
    const bool is_directory = S_ISDIR(file.status.st_mode);
    if (!is_directory && !S_ISREG(file.status.st_mode)) return;
    if (spared_.contains(file.status.st_uid)) return leave(path, "it is another application's");
    if (auto given = give_one(file); !given) leave(path, given.error().message);
    if (!is_directory) return;
    if (depth == kTreeDepthMax) return leave(path, "its content lies too deep");

    std::error_code error;
    for (std::filesystem::directory_iterator entry{file.path(), error}, end; entry != end;
         entry.increment(error)) {
      const std::filesystem::path name = entry->path().filename();
      if (const auto child = PinnedFile::open(file.fd.borrow(), name)) {
        give(*child, path / name, depth + 1);
      } else if (child.error().code != ENOENT) {
        leave(path, child.error().message);
      }
    }
    if (error) leave(path, error.message());
  }

  void report() const {
    if (left_ == 0) return;
    log::warning("not handed to {}: {}{}", worker_.user, first_left_,
                 left_ > 1 ? fmt::format(" (and {} more)", left_ - 1) : "");
  }

 private:
  [[nodiscard]] Result<> give_one(const PinnedFile& file) const {
    if (file.status.st_uid == worker_.uid && file.status.st_gid == worker_.gid) return {};
    // The commands refuse these once another user owns them.
    if (run_files_ != nullptr && run_files_->include(file.status)) return {};
    if (file.may_have_other_name()) return fail("it has another hard link");
    return file.give_to(worker_.uid, worker_.gid);
  }

  void leave(const std::filesystem::path& path, std::string_view why) {
    if (left_++ == 0) first_left_ = fmt::format("{}: {}", path.native(), why);
  }

  const Identity& worker_;
  const RunFiles* run_files_;  // Null without a pid file.
  std::set<uid_t> spared_;
  std::uint64_t left_ = 0;
  std::string first_left_;
};

// Its last step is never a link, not even one of root's.
Result<PinnedFile> open_writable(const std::filesystem::path& path) {
  const auto parent = open_guarded_directory(path.parent_path(), IfMissing::kCreate);
  if (!parent) return fail(parent.error());
  if (auto made = create_directory_in(*parent, path.filename()); !made) return fail(made.error());
  auto directory = PinnedFile::open(parent->fd.borrow(), path.filename());
  if (!directory || S_ISDIR(directory->status.st_mode)) return directory;
  if (!S_ISLNK(directory->status.st_mode)) return fail("it is not a directory");
  return fail(Error{"it is a link; name the real path", ELOOP});
}

Result<> hand_over_directory(std::filesystem::path path, const Identity& worker,
                             const RunFiles* run_files, std::set<uid_t> other_users) {
  path = path.lexically_normal();
  if (!path.has_filename()) path = path.parent_path();
  if (!path.has_relative_path()) return fail("it is the whole file system");
  const bool changes_user = ::geteuid() == 0 && worker.uid != 0;

  const auto directory = open_writable(path);
  if (!directory && directory.error().code != ELOOP) return fail(directory.error());
  if (!changes_user) return {};
  if (!directory) {
    log::warning("not handed to {}: {}: {}", worker.user, path.native(), directory.error().message);
    return {};
  }
  other_users.erase(worker.uid);
  other_users.erase(directory->status.st_uid);
  other_users.erase(0);
  TreeHandover handover{worker, run_files, std::move(other_users)};
  handover.give(*directory, path, 0);
  handover.report();
  return {};
}

}  // namespace

Result<> make_pid_directory(const ServerSettings& settings) {
  const Origin origin = settings.origin_of("Q.webserver.pidFile");
  if (!settings::comes_from_velocity_ini(origin)) return {};
  const auto path = std::filesystem::path{settings.pid_file}.parent_path();
  const auto made = open_guarded_directory(path, IfMissing::kCreate);
  if (!made) return fail("{}: {}", origin.place, made.error().message);
  return {};
}

std::vector<WritableDirectory> writable_directories(const ApplicationSettings& settings) {
  std::vector<WritableDirectory> directories{{"Q.web.appCache.dir", settings.app_cache_dir}};
  if (!settings.inherits_cache_dir) directories.push_back({"Q.web.cache.dir", settings.cache_dir});
  for (const std::string& path : settings.writable)
    directories.push_back({"Q.webserver.writable", path});
  std::erase_if(directories, [](const WritableDirectory& each) { return each.path.empty(); });
  return directories;
}

std::vector<WritableDirectory> writable_directories(const CompressionSettings& settings) {
  if (settings.precompress_dir.empty()) return {};
  return {{"Q.webserver.precompress.dir", settings.precompress_dir}};
}

Result<> hand_over_writable(const std::vector<WritableDirectory>& directories,
                            const Identity& worker, const std::string& pid_file,
                            const std::set<uid_t>& other_users) {
  if (directories.empty()) return {};
  const Result<RunFiles> run_files =
      pid_file.empty() ? fail("there is no pid file") : RunFiles::beside(pid_file);

  for (const auto& [key, path] : directories) {
    if (auto handed =
            hand_over_directory(path, worker, run_files ? &*run_files : nullptr, other_users);
        !handed) {
      return fail("cannot use {} for {}: {}", path, key, handed.error().message);
    }
  }
  return {};
}

}  // namespace velocity
