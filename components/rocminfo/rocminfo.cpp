// Prints what the HSA runtime says of the machine. Scripts parse this, so the labels, their order and
// their indentation are those of AMD's rocminfo.
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

namespace {

using Text = std::array<char, 64>;
using Value = std::optional<std::string>;

// Gets an attribute of an agent, a pool or an instruction set. Not every agent has every attribute.
template <class T, class Handle, class Attribute>
std::optional<T> ask(hsa_status_t (*get)(Handle, Attribute, void*), Handle handle, int attribute) {
  T value{};
  if (get(handle, static_cast<Attribute>(attribute), &value) != HSA_STATUS_SUCCESS) return {};
  return value;
}

template <class T>
T of_system(hsa_system_info_t attribute) {
  T value{};
  hsa_system_get_info(attribute, &value);
  return value;
}

// All that one of HSA's `iterate` functions visits.
template <class Item, class Iterate, class... Owner>
std::vector<Item> all(Iterate iterate, Owner... owner) {
  std::vector<Item> items;
  auto keep = [](Item item, void* list) {
    static_cast<std::vector<Item>*>(list)->push_back(item);
    return HSA_STATUS_SUCCESS;
  };
  iterate(owner..., keep, &items);
  return items;
}

// Leaves out a line whose value is unknown.
void line(int indent, const std::string& label, const Value& value = "") {
  if (value) std::printf("%*s%-25s%s\n", indent, "", label.c_str(), value->c_str());
}

Value decimal(std::optional<uint64_t> number) { return number ? Value(std::to_string(*number)) : Value(); }

Value with_hex(std::optional<uint64_t> number, const char* unit = "") {
  if (!number) return {};
  char text[64];
  std::snprintf(text, sizeof text, "%" PRIu64 "(0x%" PRIx64 ")%s", *number, *number, unit);
  return text;
}

Value text(const std::optional<Text>& chars) {
  return chars ? Value(std::string(chars->data(), strnlen(chars->data(), chars->size()))) : Value();
}

// The name of a value of an enumeration, or of a truth value.
Value named(std::optional<uint32_t> number, const std::vector<const char*>& names = {"FALSE", "TRUE"}) {
  return number && *number < names.size() ? Value(names[*number]) : Value();
}

template <class Size>
void print_dimensions(int indent, const char* label, const std::optional<std::array<Size, 3>>& sizes) {
  if (!sizes) return;
  line(indent, label);
  line(indent + 2, "x", with_hex((*sizes)[0]));
  line(indent + 2, "y", with_hex((*sizes)[1]));
  line(indent + 2, "z", with_hex((*sizes)[2]));
}

void print_system() {
  auto version = [](hsa_system_info_t major, hsa_system_info_t minor) {
    return std::to_string(of_system<uint16_t>(major)) + "." + std::to_string(of_system<uint16_t>(minor));
  };
  auto yes_or_no = [](hsa_system_info_t attribute) { return of_system<bool>(attribute) ? "YES" : "NO"; };

  std::puts("=====================\nHSA System Attributes\n=====================");
  line(0, "Runtime Version:", version(HSA_SYSTEM_INFO_VERSION_MAJOR, HSA_SYSTEM_INFO_VERSION_MINOR));
  line(0, "Runtime Ext Version:", version(HSA_AMD_SYSTEM_INFO_EXT_VERSION_MAJOR, HSA_AMD_SYSTEM_INFO_EXT_VERSION_MINOR));
  line(0, "System Timestamp Freq.:", std::to_string(of_system<uint64_t>(HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY) / 1e6) + "MHz");
  line(0, "Machine Model:", named(of_system<uint32_t>(HSA_SYSTEM_INFO_MACHINE_MODEL), {"SMALL", "LARGE"}));
  line(0, "System Endianness:", named(of_system<uint32_t>(HSA_SYSTEM_INFO_ENDIANNESS), {"LITTLE", "BIG"}));
  line(0, "Mwaitx:", named(of_system<bool>(HSA_AMD_SYSTEM_INFO_MWAITX_ENABLED), {"DISABLED", "ENABLED"}));
  line(0, "XNACK enabled:", yes_or_no(HSA_AMD_SYSTEM_INFO_XNACK_ENABLED));
  line(0, "DMAbuf Support:", yes_or_no(HSA_AMD_SYSTEM_INFO_DMABUF_SUPPORTED));
  line(0, "VMM Support:", yes_or_no(HSA_AMD_SYSTEM_INFO_VIRTUAL_MEM_API_SUPPORTED));
}

Value segment_of(hsa_amd_memory_pool_t pool) {
  auto segment = ask<uint32_t>(hsa_amd_memory_pool_get_info, pool, HSA_AMD_MEMORY_POOL_INFO_SEGMENT);
  if (segment != uint32_t{HSA_AMD_SEGMENT_GLOBAL}) return named(segment, {"GLOBAL", "READONLY", "PRIVATE", "GROUP"});

  const std::pair<uint32_t, const char*> names[] = {
      {HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT, "KERNARG"},
      {HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED, "FINE GRAINED"},
      {HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_EXTENDED_SCOPE_FINE_GRAINED, "EXTENDED FINE GRAINED"},
      {HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED, "COARSE GRAINED"},
  };
  auto flags = ask<uint32_t>(hsa_amd_memory_pool_get_info, pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS);
  std::string list;
  for (auto [flag, name] : names) {
    if (flags.value_or(0) & flag) list += std::string(list.empty() ? "" : ", ") + name;
  }
  return "GLOBAL; FLAGS: " + list;
}

void print_pool(hsa_amd_memory_pool_t pool) {
  auto flag = [&](int attribute) { return named(ask<bool>(hsa_amd_memory_pool_get_info, pool, attribute)); };
  auto kibibytes = [&](int attribute) { return ask<size_t>(hsa_amd_memory_pool_get_info, pool, attribute).value_or(0) / 1024; };
  auto short_size = [&](int attribute) { return std::to_string(kibibytes(attribute)) + "KB"; };

  line(6, "Segment:", segment_of(pool));
  line(6, "Size:", with_hex(kibibytes(HSA_AMD_MEMORY_POOL_INFO_SIZE), " KB"));
  line(6, "Allocatable:", flag(HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED));
  line(6, "Alloc Granule:", short_size(HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_GRANULE));
  line(6, "Alloc Recommended Granule:", short_size(HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_REC_GRANULE));
  line(6, "Alloc Alignment:", short_size(HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALIGNMENT));
  line(6, "Accessible by all:", flag(HSA_AMD_MEMORY_POOL_INFO_ACCESSIBLE_BY_ALL));
}

void print_isa(hsa_isa_t isa) {
  auto get = hsa_isa_get_info_alt;
  std::vector<char> name(ask<uint32_t>(get, isa, HSA_ISA_INFO_NAME_LENGTH).value_or(0) + 1);
  if (name.size() == 1 || get(isa, HSA_ISA_INFO_NAME, name.data()) != HSA_STATUS_SUCCESS) return;

  line(6, "Name:", name.data());
  line(6, "Fast f16:", named(ask<bool>(get, isa, HSA_ISA_INFO_FAST_F16_OPERATION)));
  line(6, "Workgroup Max Size:", with_hex(ask<uint32_t>(get, isa, HSA_ISA_INFO_WORKGROUP_MAX_SIZE)));
  print_dimensions(6, "Workgroup Max Size per Dimension:", ask<std::array<uint16_t, 3>>(get, isa, HSA_ISA_INFO_WORKGROUP_MAX_DIM));
  print_dimensions(6, "Grid Max Size per Dimension:", ask<std::array<uint32_t, 3>>(get, isa, HSA_ISA_INFO_GRID_MAX_DIM));
  line(6, "FBarrier Max Size:", decimal(ask<uint32_t>(get, isa, HSA_ISA_INFO_FBARRIER_MAX_SIZE)));
}

// What only an agent that runs kernels has.
void print_kernel_limits(hsa_agent_t agent) {
  auto get = hsa_agent_get_info;
  auto number = [&](int attribute) { return ask<uint32_t>(get, agent, attribute); };
  auto lanes = number(HSA_AGENT_INFO_WAVEFRONT_SIZE);
  auto waves = number(HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU);

  line(2, "Fast F16 Operation:", named(ask<bool>(get, agent, HSA_AGENT_INFO_FAST_F16_OPERATION)));
  line(2, "Wavefront Size:", with_hex(lanes));
  line(2, "Workgroup Max Size:", with_hex(number(HSA_AGENT_INFO_WORKGROUP_MAX_SIZE)));
  print_dimensions(2, "Workgroup Max Size per Dimension:", ask<std::array<uint16_t, 3>>(get, agent, HSA_AGENT_INFO_WORKGROUP_MAX_DIM));
  line(2, "Max Waves Per CU:", with_hex(waves));
  line(2, "Max Work-item Per CU:", with_hex(waves.value_or(0) * lanes.value_or(0)));
  line(2, "Grid Max Size:", with_hex(number(HSA_AGENT_INFO_GRID_MAX_SIZE)));
  print_dimensions(2, "Grid Max Size per Dimension:", ask<std::array<uint32_t, 3>>(get, agent, HSA_AGENT_INFO_GRID_MAX_DIM));
  line(2, "Max fbarriers/Workgrp:", decimal(number(HSA_AGENT_INFO_FBARRIER_MAX_SIZE)));
  line(2, "Packet Processor uCode::", decimal(number(HSA_AMD_AGENT_INFO_UCODE_VERSION)));
  line(2, "SDMA engine uCode::", decimal(number(HSA_AMD_AGENT_INFO_SDMA_UCODE_VERSION)));
}

void print_agent(hsa_agent_t agent) {
  auto get = hsa_agent_get_info;
  auto number = [&](int attribute) { return ask<uint32_t>(get, agent, attribute); };
  auto feature = number(HSA_AGENT_INFO_FEATURE);

  line(2, "Name:", text(ask<Text>(get, agent, HSA_AGENT_INFO_NAME)));
  line(2, "Uuid:", text(ask<Text>(get, agent, HSA_AMD_AGENT_INFO_UUID)));
  line(2, "Marketing Name:", text(ask<Text>(get, agent, HSA_AMD_AGENT_INFO_PRODUCT_NAME)));
  line(2, "Vendor Name:", text(ask<Text>(get, agent, HSA_AGENT_INFO_VENDOR_NAME)));
  line(2, "Feature:", named(feature, {"None specified", "KERNEL_DISPATCH", "AGENT_DISPATCH", "KERNEL_DISPATCH & AGENT_DISPATCH"}));
  line(2, "Profile:", named(number(HSA_AGENT_INFO_PROFILE), {"BASE_PROFILE", "FULL_PROFILE"}));
  line(2, "Float Round Mode:", named(number(HSA_AGENT_INFO_DEFAULT_FLOAT_ROUNDING_MODE), {"DEFAULT", "ZERO", "NEAR"}));
  line(2, "Max Queue Number:", with_hex(number(HSA_AGENT_INFO_QUEUES_MAX)));
  line(2, "Queue Min Size:", with_hex(number(HSA_AGENT_INFO_QUEUE_MIN_SIZE)));
  line(2, "Queue Max Size:", with_hex(number(HSA_AGENT_INFO_QUEUE_MAX_SIZE)));
  line(2, "Queue Type:", named(number(HSA_AGENT_INFO_QUEUE_TYPE), {"MULTI", "SINGLE", "COOPERATIVE"}));
  line(2, "Node:", decimal(number(HSA_AGENT_INFO_NODE)));
  line(2, "Device Type:", named(number(HSA_AGENT_INFO_DEVICE), {"CPU", "GPU", "DSP", "AIE"}));

  line(2, "Cache Info:");
  int level = 0;
  for (uint32_t bytes : ask<std::array<uint32_t, 4>>(get, agent, HSA_AGENT_INFO_CACHE_SIZE).value_or(std::array<uint32_t, 4>{})) {
    std::string label = "L" + std::to_string(++level) + ":";
    if (bytes > 0) line(4, label, with_hex(bytes / 1024, " KB"));
  }

  line(2, "Chip ID:", with_hex(number(HSA_AMD_AGENT_INFO_CHIP_ID)));
  line(2, "ASIC Revision:", with_hex(number(HSA_AMD_AGENT_INFO_ASIC_REVISION)));
  line(2, "Cacheline Size:", with_hex(number(HSA_AMD_AGENT_INFO_CACHELINE_SIZE)));
  line(2, "Max Clock Freq. (MHz):", decimal(number(HSA_AMD_AGENT_INFO_MAX_CLOCK_FREQUENCY)));
  line(2, "BDFID:", decimal(number(HSA_AMD_AGENT_INFO_BDFID)));
  line(2, "Internal Node ID:", decimal(number(HSA_AMD_AGENT_INFO_DRIVER_NODE_ID)));
  line(2, "Compute Unit:", decimal(number(HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT)));
  line(2, "SIMDs per CU:", decimal(number(HSA_AMD_AGENT_INFO_NUM_SIMDS_PER_CU)));
  line(2, "Shader Engines:", decimal(number(HSA_AMD_AGENT_INFO_NUM_SHADER_ENGINES)));
  line(2, "Shader Arrs. per Eng.:", decimal(number(HSA_AMD_AGENT_INFO_NUM_SHADER_ARRAYS_PER_SE)));
  auto memory = ask<std::array<uint8_t, 8>>(get, agent, HSA_AMD_AGENT_INFO_MEMORY_PROPERTIES);
  bool is_apu = memory && hsa_flag_isset64(memory->data(), HSA_AMD_MEMORY_PROPERTY_AGENT_IS_APU);
  line(2, "Memory Properties:", is_apu ? "APU" : "");
  line(2, "Features:", named(feature, {"None", "KERNEL_DISPATCH", "AGENT_DISPATCH", "KERNEL_DISPATCH & AGENT_DISPATCH"}));
  if (feature.value_or(0) & HSA_AGENT_FEATURE_KERNEL_DISPATCH) print_kernel_limits(agent);

  line(2, "Pool Info:");
  int count = 0;
  for (auto pool : all<hsa_amd_memory_pool_t>(hsa_amd_agent_iterate_memory_pools, agent)) {
    line(4, "Pool " + std::to_string(++count));
    print_pool(pool);
  }

  line(2, "ISA Info:");
  count = 0;
  for (auto isa : all<hsa_isa_t>(hsa_agent_iterate_isas, agent)) {
    line(4, "ISA " + std::to_string(++count));
    print_isa(isa);
  }
}

void explain(hsa_status_t status) {
  int error = access("/dev/kfd", R_OK | W_OK) == 0 ? 0 : errno;
  std::puts(error == ENOENT ? "ROCk module is NOT loaded" : "ROCk module is loaded");
  std::fflush(stdout);

  const char* reason = "it gives no reason";
  hsa_status_string(status, &reason);
  if (error) {
    std::fprintf(stderr, "error: cannot open /dev/kfd: %s\n", std::strerror(error));
  } else {
    std::fprintf(stderr, "error: the HSA runtime cannot start: %s\n", reason);
  }
  std::fputs("help: `quarry doctor` says what this machine lacks\n", stderr);
}

}  // namespace

int main() {
  if (hsa_status_t status = hsa_init(); status != HSA_STATUS_SUCCESS) {
    explain(status);
    return 1;
  }

  std::puts("ROCk module is loaded");
  print_system();
  std::puts("\n==========\nHSA Agents\n==========");
  int count = 0;
  for (auto agent : all<hsa_agent_t>(hsa_iterate_agents)) {
    std::printf("*******\nAgent %d\n*******\n", ++count);
    print_agent(agent);
  }
  std::puts("*** Done ***");
  return hsa_shut_down() != HSA_STATUS_SUCCESS;
}
