// A file that the warm-up left open for writing alone, or for appending. Each request opens it by
// its path, as under php-fpm, so that it follows rotation. Between requests no process holds it, so
// that deleting it frees its space.
#pragma once

#include <string>

#include "core/base/result.h"
#include "php/rewind/descriptors.h"

namespace velocity {

bool is_log(const WarmFile& file);

// In the zygote, as the worker user. Returns what holds the descriptor's number between requests.
// An error completes "the warm-up ...".
Result<WarmFile> suspend_log(const WarmFile& file, std::string path);

// At the start of a request, under the warm-up's umask.
void resume_logs();

}  // namespace velocity
