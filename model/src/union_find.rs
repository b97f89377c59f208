//! Disjoint sets, each led by its smallest member.

#[derive(Clone)]
pub struct UnionFind {
    parents: Vec<u32>,
}

impl UnionFind {
    pub fn new(size: usize) -> Self {
        Self { parents: (0..size as u32).collect() }
    }

    pub fn root(&mut self, mut member: u32) -> u32 {
        while self.parents[member as usize] != member {
            let grandparent = self.parents[self.parents[member as usize] as usize];
            self.parents[member as usize] = grandparent;
            member = grandparent;
        }
        member
    }

    pub fn join(&mut self, a: u32, b: u32) {
        let (a, b) = (self.root(a), self.root(b));
        self.parents[a.max(b) as usize] = a.min(b);
    }

    /// Puts a member in a set of its own. All others of its set must be isolated too.
    pub fn isolate(&mut self, member: u32) {
        self.parents[member as usize] = member;
    }

    /// Each member's set, numbered from 1 in the order of the sets' smallest members.
    pub fn numbered(self) -> Vec<u32> {
        let mut numbers = self.parents;
        let mut count = 0;
        // A parent is never larger than its child, so it already holds its number.
        for member in 0..numbers.len() {
            let parent = numbers[member] as usize;
            count += u32::from(parent == member);
            numbers[member] = if parent == member { count } else { numbers[parent] };
        }
        numbers
    }
}
