// An executable file, held open. An upgrade that replaces it changes nothing until the next reload,
// though an instance restarts or an application wakes meanwhile.
#pragma once

#include <memory>
#include <string>

#include "core/base/result.h"
#include "core/system/fd.h"

namespace velocity {

class Program {
 public:
  // The same file gives the same object, for as long as anybody holds it.
  static Result<std::shared_ptr<const Program>> open(const std::string& path);

  Program(std::string path, Fd file) : path_{std::move(path)}, file_{std::move(file)} {}

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] int descriptor() const { return file_.borrow(); }

 private:
  std::string path_;
  Fd file_;
};

// What now lies where this program was started from.
Result<std::shared_ptr<const Program>> open_own_program();
// The velocity-acme and the velocity-cluster beside that.
Result<std::shared_ptr<const Program>> open_acme_program();
Result<std::shared_ptr<const Program>> open_cluster_program();
// The velocity-php beside that for a series such as "8.4", or the default one for "".
Result<std::shared_ptr<const Program>> open_php_program(const std::string& series);
// The path of the extension that gives PHP's own programs of that series velocity_cache_purge().
std::string php_extension_path(const std::string& series);

}  // namespace velocity
