cmake_minimum_required(VERSION 3.21)
project(rocminfo CXX)
find_package(hsa-runtime64 CONFIG REQUIRED)

add_executable(rocminfo rocminfo.cpp)
target_compile_features(rocminfo PRIVATE cxx_std_17)
target_compile_options(rocminfo PRIVATE -Wall -Wextra)
target_link_libraries(rocminfo PRIVATE hsa-runtime64::hsa-runtime64)
install(TARGETS rocminfo)
