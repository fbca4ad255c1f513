#include "instances/shared/scoreboard/push_board.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include <map>

namespace velocity {

PushBoard::Place::Place(std::shared_ptr<SharedMemory> within, std::size_t index, std::string name)
    : block{std::move(within)},
      logs{reinterpret_cast<push::Logs*>(block->data()) + index},
      application{std::move(name)} {}

// Other logs may keep the block for long, and these messages are of no use to anybody now.
PushBoard::Place::~Place() {
  if (application.empty()) return;
  // A page of more than 4 KB may hold the start of the next log too.
  const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  void* start = logs;
  std::size_t bytes = sizeof *logs;
  if (std::align(page, page, start, bytes) != nullptr)
    ::madvise(start, bytes / page * page, MADV_REMOVE);
}

Result<PushBoard> PushBoard::create(const std::vector<std::string>& applications,
                                    const std::vector<bool>& have_push,
                                    std::span<const PushBoard* const> earlier) {
  PushBoard board;
  std::map<std::string_view, std::shared_ptr<Place>> known;
  for (const PushBoard* old : earlier) {
    board.server_ = old->server_;
    board.eventfd_ = old->eventfd_;
    for (const std::shared_ptr<Place>& place : old->places_) {
      if (place) known[place->application] = place;
    }
  }
  if (board.server_ == 0 && ::getentropy(&board.server_, sizeof board.server_) != 0)
    return fail_errno("cannot make the server's id");

  std::vector<std::size_t> newcomers;
  board.places_.resize(have_push.size());
  for (std::size_t index = 0; index < have_push.size(); ++index) {
    if (!have_push[index]) continue;
    board.places_[index] = known[applications[index]];
    if (!board.places_[index]) newcomers.push_back(index);
  }
  if (newcomers.empty()) return board;

  if (!board.eventfd_) {
    board.eventfd_ = std::make_shared<Fd>(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    if (!*board.eventfd_) return fail_errno("cannot make the hub's eventfd");
  }
  auto memory = SharedMemory::create("velocity-push", newcomers.size() * sizeof(push::Logs));
  if (!memory) return fail(memory.error());
  const auto block = std::make_shared<SharedMemory>(std::move(*memory));
  for (std::size_t i = 0; i < newcomers.size(); ++i)
    board.places_[newcomers[i]] = std::make_shared<Place>(block, i, applications[newcomers[i]]);
  return board;
}

PushLayout PushBoard::share(std::vector<int>& descriptors) const {
  PushLayout layout{.server = server_};
  std::map<const SharedMemory*, std::size_t> blocks;
  for (std::size_t application = 0; application < places_.size(); ++application) {
    if (!places_[application]) continue;
    const SharedMemory& block = *places_[application]->block;
    const auto [entry, is_new] = blocks.try_emplace(&block, blocks.size());
    if (is_new) {
      block.share(descriptors);
      layout.block_bytes.push_back(block.size());
    }
    const auto index = logs(application) - reinterpret_cast<push::Logs*>(block.data());
    layout.logs.push_back({application, entry->second, static_cast<std::size_t>(index)});
  }
  if (!layout.logs.empty()) descriptors.push_back(eventfd_->borrow());
  return layout;
}

Result<PushBoard> PushBoard::receive(const PushLayout& layout, std::deque<Fd>& descriptors) {
  PushBoard board;
  board.server_ = layout.server;
  if (layout.logs.empty()) return board;

  std::vector<std::shared_ptr<SharedMemory>> blocks;
  for (const std::size_t bytes : layout.block_bytes) {
    auto memory = SharedMemory::receive(descriptors, bytes);
    if (!memory) return fail(memory.error());
    blocks.push_back(std::make_shared<SharedMemory>(std::move(*memory)));
  }
  board.places_.resize(layout.logs.back().application + 1);
  for (const auto& [application, block, index] : layout.logs)
    board.places_[application] = std::make_shared<Place>(blocks[block], index, "");

  if (descriptors.empty() || !descriptors.front()) return fail("no descriptor is left for the hub");
  board.eventfd_ = std::make_shared<Fd>(std::move(descriptors.front()));
  descriptors.pop_front();
  return board;
}

void PushBoard::wake_readers() const {
  if (eventfd_) ::eventfd_write(eventfd_->borrow(), 1);
}

// All processes share one eventfd, so that a writer need not know the readers, and nobody reads it.
// Each write is an edge in every epoll set that has it.
Result<Fd> PushBoard::make_wake_fd() const {
  Fd epoll{::epoll_create1(EPOLL_CLOEXEC)};
  epoll_event event{.events = EPOLLIN | EPOLLET};
  if (!epoll ||
      (eventfd_ && ::epoll_ctl(epoll.borrow(), EPOLL_CTL_ADD, eventfd_->borrow(), &event) != 0)) {
    return fail_errno("cannot watch the hub's eventfd");
  }
  return epoll;
}

void PushBoard::clear_wake_fd(int fd) {
  epoll_event event{};
  ::epoll_wait(fd, &event, 1, 0);
}

void PushBoard::tell_all(push::Kind kind, const push::Origin& origin) const {
  const bool is_own_instance = kind == push::Kind::kOriginGone && origin.server == server_;
  for (const std::shared_ptr<Place>& place : places_) {
    if (!place) continue;
    push::Log& log = place->logs->of(kind);
    if (is_own_instance) log.remove_instance(static_cast<std::uint32_t>(origin.process));
    std::ignore = log.append({.kind = kind, .origin = origin});
  }
  wake_readers();
}

}  // namespace velocity
