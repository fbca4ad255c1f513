#include "instances/supervisor/sizing/sizing.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "core/pool/pool_size.h"

namespace velocity {
namespace {

// A machine of 16 GB and 8 CPUs, whose /proc and /sys are plain files.
class Sizing : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(::mkdtemp(root_.data()), nullptr);
    write("/proc/meminfo", "MemTotal:       16777216 kB\nMemFree: 1 kB");
    write("/proc/loadavg", "0.10 0.20 0.30 2/100 4321");
  }
  void TearDown() override { std::filesystem::remove_all(root_); }

  void write(const std::string& path, std::string_view line) const {
    std::filesystem::create_directories(std::filesystem::path{root_ + path}.parent_path());
    std::ofstream{root_ + path} << line << '\n';
  }

  void join_unified(const std::string& group) const {
    write("/proc/self/cgroup", "0::" + group);
    write("/proc/self/mountinfo", "30 24 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw,nsdelegate");
  }

  [[nodiscard]] Machine machine() const {
    Machine read = read_machine(0, root_);
    read.cpus = {0, 1, 2, 3, 4, 5, 6, 7};
    read.descriptors.most = 1'000'000;
    return read;
  }

  // The refusal, or else the warnings.
  [[nodiscard]] std::string verdict(unsigned workers) const {
    const PoolNeeds needs{.workers = workers};
    const Result<Fit> fit = fit_instance(needs, {}, machine());
    if (!fit) return fit.error().message;
    const auto warnings = fit_processes(needs, machine());
    if (!warnings) return warnings.error().message;
    if (!fit->warnings.empty()) return fit->warnings.front();
    return warnings->empty() ? "fits" : warnings->front();
  }

 private:
  std::string root_ = testing::TempDir() + "velocity-machine-XXXXXX";
};

TEST_F(Sizing, WithoutCgroupsTheMachineCounts) {
  EXPECT_EQ(machine().memory_bytes, 16384 * kMiB);
  EXPECT_FALSE(machine().quota_cores);
  EXPECT_EQ(verdict(kWorkersMax), "fits");
}

TEST_F(Sizing, TheLowestLimitAmongUnifiedAncestorsCounts) {
  join_unified("/web.slice/a:b.service");
  write("/cg/web.slice/a:b.service/memory.max", "max");
  write("/cg/web.slice/a:b.service/cpu.max", "400000 100000");
  write("/cg/web.slice/memory.max", "536870912");
  write("/cg/web.slice/cpu.max", "150000 100000");
  write("/cg/cpu.max", "max 100000");
  EXPECT_EQ(machine().memory_bytes, 512 * kMiB);
  EXPECT_EQ(machine().quota_cores, 2U);

  write("/cg/web.slice/a:b.service/memory.high", "268435456");
  EXPECT_EQ(machine().memory_bytes, 256 * kMiB);
}

TEST_F(Sizing, AContainerSeesItsLimitsAtTheTop) {
  join_unified("/");
  write("/cg/memory.max", "268435456");
  const Resources resources = place_instances({}, machine())->resources;
  const AutomaticSize size =
      automatic_size({resources.memory_bytes, 20 * kMiB}, resources.cores, resources.instances);
  EXPECT_EQ(size.reason, "what fits in 192 MB of 256 MB, at 20 MB a worker");
  EXPECT_EQ(size.workers, 9U);
}

TEST_F(Sizing, VersionOneCountsWhereOnlyASubtreeIsMounted) {
  write("/proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/a\\x2db/web\n3:memory:/a\\x2db/web\n0::/");
  write("/proc/self/mountinfo",
        "29 24 0:25 / /cg/cpuset rw - cgroup cgroup rw,cpuset\n"
        "30 24 0:26 /a\\134x2db /cg/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
        "31 24 0:27 /a /elsewhere rw - cgroup cgroup rw,memory\n"
        "32 24 0:27 /a\\134x2db /cg/memory rw - cgroup cgroup rw,memory");
  write("/cg/memory/web/memory.limit_in_bytes", "9223372036854771712");
  write("/cg/cpu/web/cpu.cfs_quota_us", "-1");
  write("/cg/cpu/web/cpu.cfs_period_us", "100000");
  EXPECT_EQ(machine().memory_bytes, 16384 * kMiB);
  EXPECT_FALSE(machine().quota_cores);

  write("/cg/memory/memory.limit_in_bytes", "1073741824");
  write("/cg/cpu/cpu.cfs_quota_us", "50000");
  write("/cg/cpu/cpu.cfs_period_us", "100000");
  EXPECT_EQ(machine().memory_bytes, 1024 * kMiB);
  EXPECT_EQ(machine().quota_cores, 1U);
}

TEST_F(Sizing, AutomaticInstancesKeepToTheQuotaAndThePinnedCpus) {
  const auto instances_with = [&](const Pinning& pin) {
    ServerSettings settings;
    settings.instances = 0;
    settings.pin = pin;
    return place_instances(settings, machine()).value().resources.instances;
  };
  EXPECT_EQ(instances_with({}), 8U);
  join_unified("/");
  write("/cg/cpu.max", "300000 100000");
  EXPECT_EQ(instances_with({}), 3U);
  EXPECT_EQ(instances_with({true, {1, 5}}), 2U);
}

TEST_F(Sizing, TheUploadsThatHttp2StreamsShareNeedDescriptors) {
  Machine tight = machine();
  tight.descriptors.most = 2500;
  TransportSettings settings;
  settings.max_connections = 1000;
  EXPECT_EQ(fit_instance({.workers = 1}, settings, tight)->warnings.size(), 1U);
  settings.http2 = false;
  EXPECT_TRUE(fit_instance({.workers = 1}, settings, tight)->warnings.empty());
}

TEST_F(Sizing, SubscribersGetTheDescriptorsThatAFullLoadLeaves) {
  const auto fit_under = [&](std::uint64_t limit) {
    Machine limited = machine();
    limited.descriptors.most = limit;
    return fit_instance({.workers = 16}, {}, limited).value();
  };
  EXPECT_EQ(fit_under(524'288).max_subscribers, TransportSettings{}.max_subscribers);
  const Fit usual = fit_under(65'536);
  EXPECT_GT(usual.max_subscribers, 50'000U);
  EXPECT_LT(usual.max_subscribers + 3 * usual.max_connections, usual.client_descriptors);
  const Fit tight = fit_under(1024);
  EXPECT_LT(tight.client_descriptors, 1024U - 16);
  EXPECT_EQ(tight.max_subscribers, tight.client_descriptors / 2);
}

TEST_F(Sizing, EachKernelLimitIsNamedWithItsRemedy) {
  write("/proc/sys/kernel/threads-max", "5000");
  EXPECT_EQ(verdict(2000), "fits");
  EXPECT_EQ(verdict(3000),
            "a reload may need 6003 processes, but kernel.threads-max is 5000, with 100 in use; "
            "raise it with `sysctl -w kernel.threads-max=6103`");
  write("/proc/sys/kernel/pid_max", "2050");
  EXPECT_EQ(verdict(2000),
            "the pool needs 2001 processes, but kernel.pid_max is 2050, with 100 in use; "
            "raise it with `sysctl -w kernel.pid_max=4103`, or lower --workers");
  write("/proc/sys/vm/max_map_count", "2500");
  EXPECT_EQ(verdict(2000),
            "2000 workers need 3024 memory mappings, but vm.max_map_count is 2500; "
            "raise it with `sysctl -w vm.max_map_count=3024`, or lower --workers");
}

TEST_F(Sizing, AnAncestorsTaskLimitCountsWithWhatItHolds) {
  join_unified("/web/one");
  write("/cg/web/one/pids.max", "max");
  write("/cg/web/pids.max", "100");
  write("/cg/web/pids.current", "60");
  EXPECT_EQ(verdict(10), "fits");
  EXPECT_NE(verdict(50).find("/cg/web/pids.max is 100, with 60 in use; raise it with TasksMax=163"),
            std::string::npos);

  EXPECT_TRUE(check_pool_alone({.workers = 50}, machine()));
}

}  // namespace
}  // namespace velocity
