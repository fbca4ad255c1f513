// Media types by file name extension.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

namespace velocity {

class MediaTypes {
 public:
  MediaTypes() = default;
  // From text in the form of /etc/mime.types. The first type to list an extension keeps it.
  explicit MediaTypes(std::string_view table);

  // application/octet-stream for an unknown extension. The view lives as long as this object.
  [[nodiscard]] std::string_view of(std::string_view path) const;

 private:
  using Table = std::unordered_map<std::string, std::string>;

  std::shared_ptr<Table> by_extension_ = std::make_shared<Table>();  // Each site has a copy.
};

}  // namespace velocity
