#include "php/ini/private_files.h"

#include "core/base/log.h"
#include "php/ini/sections.h"
#include "php/ini/session_files.h"
#include "php/process/private_directory.h"
#include "php/zend/ini_entries.h"

namespace velocity {
namespace {

// As PHP finds it. Its own function needs a request.
std::string temporary_directory() {
  if (const std::string_view set = ini_text("sys_temp_dir"); !set.empty()) return std::string{set};
  const char* variable = std::getenv("TMPDIR");
  return variable != nullptr && *variable != '\0' ? variable : P_tmpdir;
}

// Empty if the files can stay where they are. A relative path depends on the script.
std::string exposed_directory(std::string_view setting, const Identity& user) {
  const std::string directory = setting.empty() ? temporary_directory() : std::string{setting};
  return directory.starts_with('/') && may_others_list(directory, user.uid) ? directory : "";
}

// `options` come before the directory in the setting's value.
Result<> move_below(const std::string& parent, const Identity& user, const std::string& setting,
                    std::string_view options, IniChanges& changes) {
  auto directory = claim_private_directory(parent, user);
  if (!directory) {
    // PHP can then make no file there either.
    const int code = directory.error().code;
    return code == EACCES || code == EROFS ? Result<>{} : fail(directory.error());
  }
  std::ignore = directory->lock.release();  // For the life of the process.
  if (may_others_replace_entries(parent, user.uid)) {
    log::warning("other users can replace {}; give {} to root and make it sticky, or set {}",
                 directory->path, parent, setting);
  }
  if (ini_text(setting).empty()) changes.sections += copy_within_sections("sys_temp_dir", setting);
  const std::string value = std::string{options} + directory->path;
  replace_ini_text(setting, value);
  changes.values[setting] = value;
  return {};
}

Result<> keep_sessions_private(const Identity& user, IniChanges& changes) {
  const auto path = find_save_path();
  const std::string parent = path ? exposed_directory(path->directory, user) : "";
  if (!path || parent.empty()) return {};
  if (path->has_levels()) {
    // PHP does not make those, so it could not use a new directory.
    log::warning("other users can list {}, and so may learn session ids; close it to them", parent);
    return {};
  }
  return move_below(parent, user, "session.save_path", path->options, changes)
      .map_error([](const Error& error) {
        return Error{
            fmt::format("cannot keep sessions from other users: {}; {}set session.save_path to a "
                        "private directory",
                        error.message, error.code == EEXIST ? "remove it, or " : "")};
      });
}

// Their names are no secret, so a failure need not stop the application.
void keep_uploads_private(const Identity& user, IniChanges& changes) {
  const std::string parent = exposed_directory(ini_text("upload_tmp_dir"), user);
  if (parent.empty()) return;
  if (const auto moved = move_below(parent, user, "upload_tmp_dir", "", changes); !moved) {
    log::warning("other users can list uploads, though not read them: {}", moved.error().message);
  }
}

}  // namespace

Result<IniChanges> keep_files_private(const ZygoteConfig& config) {
  IniChanges changes;
  if (!config.shares_machine) return changes;
  if (auto kept = keep_sessions_private(config.identity, changes); !kept) return fail(kept.error());
  keep_uploads_private(config.identity, changes);
  return changes;
}

}  // namespace velocity
