cmake_minimum_required(VERSION 3.25)
project(etwmeter VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Turns ETW events into Prometheus and OpenTelemetry metrics and spans")

option(BUILD_TESTING "Build the tests and the demo's trace writer" ON)
option(ETWMETER_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(ETWMETER_FUZZ "Build the fuzz targets for libFuzzer, which needs Clang" OFF)

string(TOLOWER "${CMAKE_SYSTEM_NAME}" target_os)
set(generated_dir "${PROJECT_BINARY_DIR}/generated")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(Dependencies)
include(Flags)
include(Components)

configure_file(cmake/version.h.in "${generated_dir}/base/version.h" @ONLY)
include_directories(agent . "${generated_dir}")

# A folder links only folders above it. scripts/check_layers.py holds includes to the same order.
add_component(base agent/base deps::uv deps::yaml deps::mbedtls $<$<NOT:$<BOOL:${WIN32}>>:m>)
add_component(event agent/event base)
add_component(schema agent/schema event deps::expat)
add_component(etl agent/etl schema deps::zlib)
add_component(etw agent/etw schema $<$<BOOL:${WIN32}>:advapi32> $<$<BOOL:${WIN32}>:tdh>)
add_component(stacks agent/stacks schema)
add_component(dump agent/dump schema)
add_component(aggregate agent/aggregate base)
add_component(pages agent/pages aggregate)
add_component(rules agent/rules schema aggregate)
add_component(config agent/config rules)
add_proto_library(proto "${PROJECT_SOURCE_DIR}/proto")
add_component(exporters exporters aggregate proto deps::curl deps::mbedtls deps::llhttp deps::zlib
              $<$<BOOL:${WIN32}>:crypt32>)
add_component(service agent/service base)
add_component(runtime agent/runtime etl etw stacks pages config exporters service)
foreach(folder IN ITEMS profile packtest draft doctor)
  add_component(${folder} agent/${folder} runtime dump)
endforeach()

embed_files(schema embedded_schemas config/schemas/*.yaml)
embed_files(rules embedded_packs config/packs/*.yaml)
embed_files(pages embedded_web web/*.html web/*.css web/*.js)

glob_sources(cli_sources agent/cli/*.c)
add_executable(etwmeter ${cli_sources})
target_link_libraries(etwmeter PRIVATE profile packtest draft doctor runtime dump)
if(WIN32)
  include(Resources)
endif()
include(Install)
include(Inventory)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
