/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

#if defined(__aarch64__) || defined(__TARGET_ARCH_aarch64)
#define IS_AARCH64
#include "bpf/shared/arch_aarch64.h"
#else
#include "bpf/shared/arch_x86_64.h"
#endif
