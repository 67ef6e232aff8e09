/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* These keep what runs on every switch in one straight line. */
#pragma once

#define USUALLY(condition) __builtin_expect(!!(condition), 1)
#define RARELY(condition) __builtin_expect(!!(condition), 0)
