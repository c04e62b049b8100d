// Package plan compiles a jobspec for one machine and one set of rules.
//
// [New] checks the jobspec and lists its forms. [Plan.Compile] turns one form into a [Variant]: a tree
// of wants, to which the rules have been applied. Nothing here changes once it is made, so any number
// of searches may share it. The words are explained in package traverser.
package plan
