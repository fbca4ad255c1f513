#include "instances/cli/doctor/boundary_checks.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "instances/cli/trial/instance_files.h"

namespace velocity::doctor {
namespace {

using Applications = std::vector<const ApplicationPlan*>;

Applications with_plans(std::span<const PlannedApplication> applications) {
  Applications planned;
  for (const PlannedApplication& each : applications) {
    if (each.plan) planned.push_back(&*each.plan);
  }
  return planned;
}

std::vector<std::string> names_of(const Applications& applications) {
  std::vector<std::string> names;
  for (const ApplicationPlan* each : applications) names.push_back(each->name());
  return names;
}

bool has_any(const Applications& applications, const Applications& wanted) {
  return std::ranges::find_first_of(applications, wanted) != applications.end();
}

bool is_in_group(const Identity& user, gid_t gid) {
  return user.gid == gid || std::ranges::count(user.groups, gid) > 0;
}

void check_shared_users(const Applications& all, const Applications& chosen, Findings& findings) {
  std::map<uid_t, Applications> by_user;
  for (const ApplicationPlan* each : all) by_user[each->identity().uid].push_back(each);
  for (const auto& [uid, sharers] : by_user) {
    if (sharers.size() == 1 || !has_any(sharers, chosen)) continue;
    findings.push_back(
        {Verdict::kWarning, "Boundary",
         fmt::format("they share the user {}, so each can read and change the others' files",
                     sharers.front()->identity().user),
         "unless they are one owner's, give each root to a user of its own, or set user",
         names_of(sharers)});
  }
}

// Not a group such as `users`, which guards no application's files.
void check_shared_groups(const Applications& all, const Applications& chosen, Findings& findings) {
  std::map<gid_t, Applications> members;
  for (const ApplicationPlan* each : all) {
    members.try_emplace(each->identity().gid);
    if (struct stat root{}; ::stat(each->release.paths.root.c_str(), &root) == 0)
      members.try_emplace(root.st_gid);
  }
  for (const ApplicationPlan* each : all) {
    const Identity& user = each->identity();
    std::set<gid_t> groups{user.groups.begin(), user.groups.end()};
    groups.insert(user.gid);
    for (const gid_t gid : groups) {
      if (members.contains(gid)) members[gid].push_back(each);
    }
  }

  Accounts accounts;
  for (const auto& [gid, sharers] : members) {
    const auto differ = [](const ApplicationPlan* one, const ApplicationPlan* other) {
      return one->identity().uid != other->identity().uid;
    };
    if (std::ranges::adjacent_find(sharers, differ) == sharers.end() || !has_any(sharers, chosen))
      continue;
    findings.push_back(
        {Verdict::kWarning, "Boundary",
         fmt::format("they share the group {}, so each can read what the others leave open to it",
                     accounts.identity_of(sharers.front()->identity().uid, gid).group),
         "give each a group of its own: remove its group setting, or its user from that group",
         names_of(sharers)});
  }
}

// A file that holds `env` values of these applications.
struct EnvFile {
  Applications owners;
  struct stat status {};
  const ApplicationPlan* reader = nullptr;  // The first that should not be one.

  // By its mode, whose bits for the group are an ACL's mask if it has one.
  [[nodiscard]] bool may_be_open_to(const Identity& user) const {
    return status.st_uid == user.uid || (status.st_mode & S_IROTH) != 0 ||
           ((status.st_mode & S_IRGRP) != 0 && is_in_group(user, status.st_gid));
  }
};

// Empty if the environment or a flag gave it.
std::string file_named_in(const Origin& origin, const ServerSettings& server) {
  if (origin.source != Origin::Source::kFile) return "";
  const std::string& place = origin.place;
  const bool is_host_file = !server.hosts_dir.empty() && place.starts_with(server.hosts_dir);
  return is_host_file ? place.substr(0, place.rfind(": ")) : server.config_file;
}

std::map<std::string, EnvFile> find_env_files(const ServerSettings& server,
                                              const Applications& chosen) {
  std::map<std::string, EnvFile> files;
  for (const ApplicationPlan* each : chosen) {
    const ApplicationSettings& settings = *each->settings;
    if (settings.env.empty()) continue;
    files[file_named_in(settings.origin_of("Q.webserver.env"), server)].owners.push_back(each);
  }
  for (auto& [path, file] : files) ::stat(path.c_str(), &file.status);
  files.erase("");
  return files;
}

// One that inherits the same values learns nothing from the file.
bool has_secret_from(const ApplicationPlan& owner, const ApplicationPlan& reader) {
  return owner.identity().uid != reader.identity().uid &&
         !std::ranges::includes(reader.settings->env, owner.settings->env);
}

void note_reader(const ApplicationPlan& reader, std::map<std::string, EnvFile>& files) {
  std::optional<FileAccessAs> access;
  std::string closed_directory = "none";
  for (auto& [path, file] : files) {
    if (file.reader != nullptr || !file.may_be_open_to(reader.identity())) continue;
    const std::string_view directory = std::string_view{path}.substr(0, path.rfind('/') + 1);
    const auto is_wronged = [&](const auto* owner) { return has_secret_from(*owner, reader); };
    if (directory == closed_directory || std::ranges::none_of(file.owners, is_wronged)) continue;

    if (!access && !access.emplace(reader.identity())) return;
    if (Fd{::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)}) {
      file.reader = &reader;
    } else if (struct stat ignored{}; ::stat(path.c_str(), &ignored) != 0) {
      closed_directory = directory;
    }
  }
}

void check_env_files(const ServerSettings& server, const Applications& all,
                     const Applications& chosen, Findings& findings) {
  std::map<std::string, EnvFile> files = find_env_files(server, chosen);
  for (const ApplicationPlan* reader : all) note_reader(*reader, files);
  for (auto& [path, file] : files) {
    const ApplicationPlan* reader = file.reader;
    if (reader == nullptr) continue;
    std::erase_if(file.owners,
                  [&](const auto* owner) { return !has_secret_from(*owner, *reader); });
    findings.push_back({Verdict::kWarning, "Boundary",
                        fmt::format("{}, the user of {}, can read the env values in {}",
                                    reader->identity().user, reader->name(), path),
                        fmt::format("chown root {0}; chmod 600 {0}", path), names_of(file.owners)});
  }
}

}  // namespace

Findings check_instance_access(const Plan& plan, const ApplicationPlan& application) {
  const EdgeConfig& config = plan.edge.config;
  if (!config.isolates) return {};
  const std::string& root = application.release.paths.root;
  for (const char* index : {"/index.php", "/index.html"}) {
    if (!can_read(application.identity(), root + index)) continue;
    if (trial::InstanceFiles{config, application.release.paths}.lookup().kind_of(index) !=
        FileKind::kForbidden) {
      continue;
    }
    return {{Verdict::kWarning, "Root",
             fmt::format("requests get 403, since the instances' user {} cannot read {}{}",
                         config.identity.user, root, index),
             fmt::format("instances are in the group {0}, so chgrp -R {0} {1}; chmod -R g+rX {1}",
                         application.identity().group, root)}};
  }
  return {};
}

Findings check_boundaries(const Plan& plan, std::span<const PlannedApplication> chosen) {
  if (plan.context.is_only) return {};
  const Identity& instance = plan.edge.config.identity;
  if (!plan.context.isolates) {
    return {{Verdict::kOk, "Boundary",
             fmt::format("there is none: the instances and all applications run as {}",
                         instance.user)}};
  }

  const Applications all = with_plans(plan.applications);
  const Applications examined = with_plans(chosen);
  Findings findings{{Verdict::kOk, "Boundary",
                     fmt::format("instances run as {}:{}, which no application does", instance.user,
                                 instance.group)}};
  check_shared_users(all, examined, findings);
  check_shared_groups(all, examined, findings);
  check_env_files(plan.settings, all, examined, findings);
  return findings;
}

}  // namespace velocity::doctor
