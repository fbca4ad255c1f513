#include "instances/supervisor/certificates/acme_plan.h"

#include <algorithm>
#include <set>

#include "core/settings/text_file.h"
#include "instances/supervisor/files/writable.h"
#include "instances/supervisor/users/instance_user.h"

namespace velocity {
namespace {

namespace fs = std::filesystem;

fs::path usual_acme_dir() {
  const char* value = std::getenv("STATE_DIRECTORY");
  const std::string_view paths = value != nullptr && *value == '/' ? value : "/var/lib/velocity";
  return fs::path{paths.substr(0, paths.find(':'))} / "acme";
}

bool lies_within(const fs::path& inner, const fs::path& outer) {
  std::error_code ignored;
  const fs::path relative =
      fs::weakly_canonical(inner, ignored).lexically_relative(fs::weakly_canonical(outer, ignored));
  return !relative.empty() && *relative.begin() != "..";
}

// A root is served, and a writable directory is given away with all that it holds.
Result<> check_out_of_reach(const fs::path& store, const Settings& settings) {
  std::set<std::string> exposed;
  for (const WritableDirectory& each : writable_directories(settings.server)) {
    exposed.insert(each.path);
  }
  for (const ApplicationSettings& application : settings.applications) {
    exposed.insert(application.root);
    for (const WritableDirectory& each : writable_directories(application)) {
      exposed.insert(each.path);
    }
  }
  for (const std::string& directory : exposed) {
    if (!lies_within(store, directory)) continue;
    return fail("the private keys in {} would lie within {}; set Q.webserver.acme.dir elsewhere",
                store.native(), directory);
  }
  return {};
}

}  // namespace

Result<std::optional<AcmePlan>> plan_acme(const Settings& settings,
                                          std::span<const Identity> php_users) {
  const ServerSettings& server = settings.server;
  if (server.domains.empty()) return std::nullopt;

  const fs::path parent = server.acme_dir.empty() ? usual_acme_dir() : fs::path{server.acme_dir};
  const CertificateStore store{parent, server.acme_directory};
  if (auto safe = check_out_of_reach(store.path(), settings); !safe) return fail(safe.error());
  auto program = open_acme_program();
  if (!program) return fail(program.error());

  std::string roots;
  if (!server.acme_ca.empty()) {
    roots = settings::read_text_file(server.acme_ca).value_or("");
    if (roots.find("-----BEGIN CERTIFICATE-----") == std::string::npos) {
      return fail("{}: {} cannot be read as certificates in PEM",
                  server.origin_of("Q.webserver.acme.ca").place, server.acme_ca);
    }
  }

  std::set<uid_t> taken;
  for (const Identity& user : php_users) taken.insert(user.uid);
  if (taken.contains(::geteuid())) {
    return fail(
        "PHP would run as the user who starts the server, and so could read the private keys in "
        "{}; start as root, with another --user for PHP",
        store.path().native());
  }
  Accounts accounts;
  return AcmePlan{server.domains,
                  {.identity = choose_instance_user(taken, {}, accounts),
                   .supervisor = ::getpid(),
                   .directory = server.acme_directory,
                   .roots = std::move(roots),
                   .email = server.acme_email},
                  store,
                  std::move(*program)};
}

}  // namespace velocity
