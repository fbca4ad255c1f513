// Parameters such as utm_source, which change no page and so must not divide the cache.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/cache/visit.h"

namespace velocity::cache {

struct Split {
  std::string kept;
  std::string ignored;  // The parameters, joined by '&'.
};

// Both give nothing if no parameter is ignored. A last '*' in a name stands for any ending.
std::optional<Split> split_query(std::string_view query, Names ignored_names);
std::optional<Split> split_url(std::string_view url, Names ignored_names);

// A script that saw the parameters would have passed them on in a redirect within its site, where
// the page's own scripts read them. Nothing for a redirect that leaves the site.
std::optional<std::string> restore_query(std::string_view location, std::string_view ignored,
                                         std::string_view authority);

}  // namespace velocity::cache
