<?xml version="1.0" encoding="utf-8"?>
<testsuite name="shop" hostname="runner-3">
  <properties><property name="branch" value="main"/><property name="commit" value="795b929"/></properties>
  <testcase classname="cart" name="test_add_item" time="0.93"/>
  <testcase classname="cart" name="test_merge_guest_cart" time="1.27"/>
  <testcase classname="cart" name="test_totals" time="0.58"/>
  <testcase classname="export" name="test_csv_header" time="1.14"/>
  <testcase classname="export" name="test_large_file" time="0.07"><error message="OSError: [Errno 28] No space left on device"/></testcase>
  <testcase classname="tax" name="test_rounding" time="0.83"><failure message="AssertionError: 10.04 != 10.05"/></testcase>
  <testcase classname="tax" name="test_reverse_charge" time="0.40"/>
  <testcase classname="search" name="test_ranking" time="0.95"/>
  <testcase classname="search" name="test_typo_tolerance" time="1.67"><failure message="AssertionError: no results for &quot;lapotp&quot;"/></testcase>
  <testcase classname="auth" name="test_token_refresh" time="1.25"/>
  <testcase classname="auth" name="test_lockout" time="1.02"><failure message="TimeoutError: account still open after 5 attempts"/></testcase>
  <testcase classname="mail" name="test_digest" time="1.12"/>
  <testcase classname="mail" name="test_unsubscribe" time="1.97"/>
</testsuite>
